"""What follows an answer: empathy or an acknowledgement, and then a probe, a follow-up or the next question."""

from dataclasses import dataclass, replace

from dialogue.policy.agenda import Agenda
from dialogue.policy.empathy import EmpathyOptions, Opportunity, choose_empathy, tells_of_death
from dialogue.policy.items import Choice, Items
from dialogue.policy.moves import Action, Move, Prompt
from dialogue.policy.phrases import PhraseBook
from dialogue.policy.protocol import Protocol
from dialogue.policy.safety import Safety
from dialogue.policy.turn import Turn
from dialogue.text.words import spoken_words

UNSURE_OF_NONE = 0.7


@dataclass(frozen=True)
class PolicyOptions:
    empathy: EmpathyOptions
    questions_per_topic: int
    short_answer_words: int
    silent_questions_to_close: int


class Answers:
    def __init__(self, protocol: Protocol, options: PolicyOptions, agenda: Agenda, phrases: PhraseBook) -> None:
        self._protocol, self._options, self._agenda, self._phrases = protocol, options, agenda, phrases
        self.empathy_run = 0
        self.retries = 0

    def asked(self, prompt: Prompt) -> None:
        if prompt.kind in ("main", "item"):
            self.retries = 0

    def choice_in(self, turn: Turn) -> Choice | None:
        """A model's option counts beside a request only if the turn answers too. A correction is of another item."""
        items, asking = self._agenda.items, turn.asking
        if (
            not items
            or turn.findings.language
            or (asking and (asking.request == "correction" or not asking.also_answers))
        ):
            return None
        return items.choose(turn.text, turn.findings.option)

    def check_safety(self, chosen: Choice | None, safety: Safety) -> Move | None:
        if not (chosen and chosen.option.check_safety):
            return None
        return safety.ask_about(chosen.item.danger, "the option calls for the safety question")

    def take(self, turn: Turn, chosen: Choice | None, may_probe: bool) -> Move:
        agenda, request = self._agenda, turn.request
        if turn.is_to_operator and (
            not agenda.allows_empathy or (turn.opportunity and turn.opportunity.label == "none")
        ):
            thanks = (self._phrases.any(self._protocol.lead_ins.withheld),)
            return Move("repeat", "the answer was to the operator", agenda.again(), remarks=thanks)
        is_branching = agenda.awaits_branch and not turn.is_to_operator
        if is_branching:
            agenda.said_yes = turn.said_yes
        is_grunt = (is_branching or agenda.is_summing_up) and turn.said_yes is not None
        if not (spoken_words(turn.text) or is_grunt or chosen):
            return self.not_understood("no words were recognised")
        if agenda.items:
            return self._to_item(agenda.items, chosen)
        if agenda.summary and agenda.is_summing_up:
            return agenda.summary.answer(turn.text, turn.said_yes, request, agenda.closing)
        # A request, words to the operator and words that may be misheard are not to be quoted back.
        is_quotable = not (request or turn.is_to_operator or turn.findings.is_doubtful)
        agenda.hear(turn.text, turn.findings.covered, is_quotable)
        agenda.probing.is_closed |= request in ("pass", "already_said")
        if request == "pass":
            agenda.leave_alone()
        if not turn.opportunity:
            return self.go_on("the detector failed", self._phrases.fresh(self._gentle_thanks))
        # After a hold, as with probes: what they say next is often about the hold.
        is_quotable &= may_probe and not agenda.probing.is_left_alone
        if agenda.summary and turn.findings.main_point and is_quotable:
            agenda.summary.note(agenda.index, turn.findings.main_point, 1 - turn.opportunity.probabilities["none"])
        move = self._to_open_answer(turn, turn.opportunity, is_branching)
        return self._probe(move) if may_probe else move

    def change_item(self, text: str, safety: Safety) -> Move | None:
        """None if there is no answer to change."""
        agenda = self._agenda
        if agenda.items and (last := agenda.items.last_answered) is not None:
            items = agenda.items
        elif agenda.last_items:
            items, last = agenda.last_items, agenda.last_items.at
        else:
            return None
        changed = items.change(text, last)
        if isinstance(changed, Move):
            return changed
        remarks = (items.say_changed(changed),)
        move = Move("repeat", "an answer was changed", agenda.again(), remarks=remarks, for_request=True)
        return replace(self.check_safety(changed, safety) or move, scored=changed.answer)

    def empathise(self, text: str, opportunity: Opportunity) -> Move:
        empathy = choose_empathy(opportunity, text, self._protocol.lead_ins, self._phrases, self._options.empathy)
        invitation = None
        if self._may_ask and not empathy.caveat:
            invitation = self._phrases.fresh(getattr(self._protocol.invitations, empathy.polarity))
        prompt = Prompt("follow_up", (invitation,)) if invitation else self._agenda.next()
        return Move("empathize", "; ".join(filter(None, (opportunity.describe(), empathy.caveat))), prompt, empathy)

    def insist(self, move: Move, text: str, opportunity: Opportunity) -> Move:
        """A full empathetic reply in the likelier polarity, whatever the detector said. For studying the speaker."""
        if not move.empathy:
            move = replace(self.empathise(text, opportunity), probe=move.probe, prompt=move.prompt)
        assert move.empathy
        return replace(move, reason=f"{move.reason}; empathy was forced", empathy=replace(move.empathy, reflect=True))

    def not_understood(self, reason: str) -> Move:
        self.retries += 1
        if self.retries > len(self._protocol.say_again):
            return self.go_on(reason, None)
        items, line = self._agenda.items, self._phrases.any(self._protocol.say_again)
        return Move("repeat", reason, Prompt("missed", (line,), *((items.topic, items.at) if items else ())))

    def not_english(self, language: str) -> Move:
        move = self.not_understood(f"the answer seems to be in another language ({language})")
        if move.prompt and move.prompt.kind == "missed":
            move = replace(move, prompt=replace(move.prompt, lines=(self._protocol.in_english,)))
        return replace(move, remarks=(self._protocol.english_only,), for_request=move.action == "repeat")

    def go_on(self, reason: str, remark: str | None) -> Move:
        self.empathy_run, prompt = 0, self._agenda.next()
        action: Action = "close" if prompt.kind == "closing" else "next_question"
        return Move(action, reason, prompt, remarks=(remark,) if remark else ())

    def _to_item(self, items: Items, chosen: Choice | None) -> Move:
        """The thanks never depend on the answer, as that could sway the next."""
        words = self._protocol.items
        if chosen:
            return self.go_on("an item was answered", items.say_back(chosen) or self._phrases.any(words.thanks))
        if items.is_answered:
            return self.go_on("more was said of an item that is answered", self._phrases.any(words.thanks))
        return items.ask_which() or replace(self.go_on("no option fitted", words.left_out), scored=items.unanswered())

    def _to_open_answer(self, turn: Turn, opportunity: Opportunity, is_branching: bool) -> Move:
        agenda, text, reason = self._agenda, turn.instance_text, opportunity.describe()
        if opportunity.label != "none" and not agenda.allows_empathy:
            reason = f"{reason}, but this topic has empathy off"
        elif opportunity.label != "none":
            is_grave = opportunity.is_grave or tells_of_death(text)  # Never passed over for the sake of variety.
            if opportunity.chosen or is_grave or self.empathy_run < self._options.empathy.max_in_a_row:
                return self.empathise(text, opportunity)
            reason = f"{reason}, but the last {self.empathy_run} turns got empathy"
        still_on_it = self.empathy_run > 0 and agenda.probing.asked > 0
        loss = opportunity.hints_at_death or tells_of_death(text)
        may_be_felt = opportunity.label != "none" or opportunity.probabilities["none"] < UNSURE_OF_NONE
        if may_be_felt or loss or still_on_it or turn.risk.level != "none":
            # A brisk "Okay" would hurt here, or if the detector has missed something.
            return self.go_on(reason, self._phrases.any(self._gentle_thanks))
        if is_branching and agenda.said_yes is None and not (agenda.was_clarified or agenda.probing.is_closed):
            return Move("follow_up", "neither a yes nor a no", Prompt("clarify", (self._protocol.yes_or_no,)))
        follow_up = agenda.topic.follow_up if agenda.topic and self._may_ask else None
        if follow_up and len(spoken_words(text)) < self._options.short_answer_words:
            self.empathy_run = 0
            return Move("follow_up", f"a short answer; {reason}", Prompt("follow_up", (follow_up,)))
        return self.go_on(reason, self._phrases.fresh(self._protocol.acknowledgements))

    def _probe(self, move: Move) -> Move:
        agenda, probing, thanks = self._agenda, self._agenda.probing, self._protocol.acknowledgements
        if move.action == "follow_up" or not (probing.is_due(self._options.short_answer_words) and agenda.has_time):
            return move
        words, fixed = probing.answer if probing.follows_the_answer else None, probing.fixed()
        if not fixed and move.empathy and not move.empathy.caveat and not probing.asked:
            invitation = self._phrases.any(getattr(self._protocol.invitations, move.empathy.polarity))
            fixed = Prompt("follow_up", (invitation,))
        if not (words or fixed):
            return move
        if thanks and not (move.empathy or move.remarks):  # The probe is written while it is said.
            move = replace(move, remarks=(self._phrases.any(thanks),))
        action = move.action if move.empathy else "follow_up"
        return replace(move, action=action, prompt=fixed or move.prompt, probe=words or "")

    @property
    def _gentle_thanks(self) -> tuple[str, ...]:
        lead_ins = self._protocol.lead_ins
        return lead_ins.neutral if self._agenda.allows_empathy else lead_ins.withheld

    @property
    def _may_ask(self) -> bool:
        """A fixed follow-up or an invitation, in a topic that has no probes."""
        agenda = self._agenda
        has_room = agenda.probing.asked < self._options.questions_per_topic and agenda.has_time
        return bool(agenda.topic and not agenda.topic.depth and has_room and not agenda.probing.is_closed)
