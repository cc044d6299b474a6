"""The interview policy: answers in, moves out. No I/O and no clock."""

from dataclasses import dataclass, replace

from dialogue.policy.empathy import EmpathyOptions, Opportunity, choose_empathy, tells_of_death
from dialogue.policy.intents import intent_of, says_yes
from dialogue.policy.moves import Action, Move, Prompt
from dialogue.policy.phrases import PhraseBook
from dialogue.policy.protocol import Protocol, Topic
from dialogue.policy.safety import Safety, is_clear_no
from dialogue.risk.levels import Risk
from dialogue.text.words import spoken_words, words

ASKED_TO_STOP, ASKED_TO_WITHDRAW = "the participant asked to stop", "the participant asked to withdraw"
UNSURE_OF_NONE = 0.7


@dataclass(frozen=True)
class PolicyOptions:
    empathy: EmpathyOptions
    questions_per_topic: int
    short_answer_words: int
    silent_questions_to_close: int


class Policy:
    def __init__(self, protocol: Protocol, options: PolicyOptions, seed: int) -> None:
        self.protocol = protocol
        self._options = options
        self._phrases = PhraseBook(seed)
        self._topic_index = -1
        self._follow_ups = 0
        self._empathy_run = 0
        self._silences = 0
        self._retries = 0
        self._recorded = False
        self._said_yes: bool | None = None
        self._clarified = False
        self._awaits_branch = False  # A follow-up asks something else, so its answer chooses no branch.
        self._held_back: Prompt | None = None
        self.operator_said: str | None = None  # Since the last question.
        self.operator_asked: str | None = None  # And not yet answered.
        self.saying_goodbye = False
        self.leaving: str | None = None  # Their wish to stop or withdraw, which outlasts a safety question.
        self.supervised = False  # Then only the operator ends a crisis hold.
        self.question: str | None = None
        self.safety = Safety(protocol.crisis, self._phrases)

    @property
    def on_hold(self) -> bool:
        return self.safety.on_hold

    @property
    def standing_question(self) -> str | None:
        return self.operator_asked or self.safety.question or self.question

    @property
    def topic_id(self) -> str | None:
        return self.protocol.topic_ids[self._topic_index] if self._topic and not self._recorded else None

    @property
    def expects_short_answer(self) -> bool:
        """The standing question asks for a yes, a no or an option. Never a question about safety."""
        return self._awaits_branch and not (self.safety.is_active or self.operator_asked)

    @property
    def open_questions(self) -> tuple[str, ...]:
        """Any line of the operator's may be one, as people in a hurry leave the question mark out."""
        asked = self.safety.question or (None if self.on_hold else self.question)
        return tuple(filter(None, (asked, self.operator_said)))

    def begin(self) -> Move:
        opening = self.protocol.opening
        return Move("next_question", "the interview begins", self._next_topic(), remarks=opening, whole=True)

    def asked(self, prompt: Prompt) -> None:
        if prompt.kind == "safety":
            self.safety.asked()
            self.operator_said = self.operator_asked = None
            return
        if prompt.kind == "main":
            self._topic_index, self._follow_ups, self._retries = prompt.topic or 0, 0, 0
            self._said_yes, self._clarified = None, False
        elif prompt.kind == "follow_up":
            self._follow_ups += 1
        self._clarified |= prompt.kind == "clarify"
        if prompt.kind != "missed":
            self._held_back = self.operator_said = self.operator_asked = None
        if prompt.kind in ("main", "follow_up"):
            self.question = prompt.lines[-1]
            self._awaits_branch = prompt.kind == "main" and self._topic is not None and self._topic.branches

    def follow_recording(self, question: str | None, new_topic: bool) -> None:
        """In replay someone else asks the questions, and goes on whatever this policy would have done."""
        self.safety.reset()
        self.question, self._retries, self.leaving = question, 0, None
        self._topic_index = 0
        self._follow_ups = 0 if new_topic else self._follow_ups + 1
        self._recorded = True

    def aside(self, line: str) -> None:
        """The operator has said this."""
        self.operator_said = line
        if "?" in line:
            self.operator_asked = line
            self.safety.asked(False)  # What comes next answers the operator.

    def hold_back(self, prompt: Prompt) -> None:
        """Until the operator's question has been answered."""
        self._held_back = prompt

    def empathised(self) -> None:
        self._empathy_run += 1

    def has_a_choice(self, text: str, risk: Risk) -> bool:
        """Whether empathy could be the response to this turn."""
        is_ordinary = risk.is_checked and risk.level == "none" and not _request(text, risk)
        return is_ordinary and bool(spoken_words(text)) and not (self.safety.is_active or self.saying_goodbye)

    def is_urgent(self, text: str, risk: Risk) -> bool:
        """Whether this turn may cut short even a line that is said whole."""
        leaves = _request(text, risk) in ("stop", "withdraw") and not self.saying_goodbye
        return leaves or self.safety.escalates(risk)

    def answer(self, text: str, instance_text: str, opportunity: Opportunity | None, risk: Risk) -> Move:
        """`opportunity` is None when the detector failed."""
        self._silences = 0
        to_operator, self.operator_asked, request = self.operator_asked, None, _request(text, risk)
        if request == "withdraw":
            self.leaving = ASKED_TO_WITHDRAW
        if move := self._for_safety(text, risk, request):
            if self.saying_goodbye and move.action != "close":
                self.saying_goodbye, self._held_back = False, Prompt("closing", self.protocol.closing)
            return move
        if self.saying_goodbye:
            return self.end("the interview was already closing")
        if move := self.obey(request):
            return move
        branching = self._awaits_branch and self._said_yes is None and not to_operator
        if branching:
            self._said_yes = says_yes(text)
        if not spoken_words(text) and not (branching and self._said_yes is not None):
            return self.not_understood("no words were recognised")
        if opportunity is None:
            return self._go_on("the detector failed", self._phrases.fresh(self.protocol.lead_ins.neutral))
        if opportunity.label != "none":
            # A death is never passed over for the sake of variety.
            may_go_on = opportunity.chosen or self._empathy_run < self._options.empathy.max_in_a_row
            if may_go_on or tells_of_death(instance_text):
                return self.empathise(instance_text, opportunity)
            reason = f"{opportunity.describe()}, but the last {self._empathy_run} turns got empathy"
            return self._go_on(reason, self._phrases.any(self.protocol.lead_ins.neutral))
        if to_operator:
            thanks = (self._phrases.any(self.protocol.lead_ins.withheld),)
            return Move("repeat", "the answer was to the operator", self._again(), remarks=thanks)
        still_on_it = self._empathy_run > 0 and self._follow_ups > 0
        loss = opportunity.hints_at_death or tells_of_death(instance_text)
        if opportunity.probabilities["none"] < UNSURE_OF_NONE or loss or still_on_it or risk.level != "none":
            # A brisk "Okay" would hurt here, or if the detector has missed something.
            return self._go_on(opportunity.describe(), self._phrases.any(self.protocol.lead_ins.neutral))
        if branching and self._said_yes is None and not self._clarified:
            return Move("follow_up", "neither a yes nor a no", Prompt("clarify", (self.protocol.yes_or_no,)))
        follow_up = self._topic.follow_up if self._topic and self._may_ask else None
        if follow_up and len(spoken_words(instance_text)) < self._options.short_answer_words:
            self._empathy_run = 0
            return Move("follow_up", f"a short answer; {opportunity.describe()}", Prompt("follow_up", (follow_up,)))
        return self._go_on(opportunity.describe(), self._phrases.fresh(self.protocol.acknowledgements))

    def empathise(self, text: str, opportunity: Opportunity) -> Move:
        empathy = choose_empathy(opportunity, text, self.protocol.lead_ins, self._phrases, self._options.empathy)
        invitation = None
        if self._topic and self._may_ask and not empathy.caveat:
            invitation = self._phrases.fresh(getattr(self.protocol.invitations, empathy.polarity))
        prompt = Prompt("follow_up", (invitation,)) if invitation else self._next_topic()
        return Move("empathize", "; ".join(filter(None, (opportunity.describe(), empathy.caveat))), prompt, empathy)

    def insist(self, move: Move, text: str, opportunity: Opportunity) -> Move:
        """A full empathetic reply in the likelier polarity, whatever the detector said. For studying the speaker."""
        if not move.empathy:
            move = self.empathise(text, opportunity)
        assert move.empathy
        return replace(move, reason=f"{move.reason}; empathy was forced", empathy=replace(move.empathy, reflect=True))

    def silence(self) -> Move:
        """A gentle prompt first, then the next question; in the end, goodbye."""
        if self.safety.is_active:
            return self.safety.silence() or self.end("nobody answered after the crisis script")
        self._silences += 1
        if self._silences >= 2 * self._options.silent_questions_to_close:
            return self.end("nobody answered")
        if self._silences % 2:
            return Move("repeat", "silence", self._again(), remarks=(self._phrases.any(self.protocol.silence_prompts),))
        return self._go_on("silence", None)

    def not_understood(self, reason: str) -> Move:
        self._retries += 1
        if self._retries > len(self.protocol.say_again):
            return self._go_on(reason, None)
        return Move("repeat", reason, Prompt("missed", (self._phrases.any(self.protocol.say_again),)))

    def resume(self, reason: str = "the participant chose to go on") -> Move:
        """Leave the crisis hold, and with it the topic that led there."""
        self.safety.reset()
        return self._go_on(reason, self.protocol.crisis.resume)

    def ask_to_resume(self) -> Move:
        if not self.supervised:
            return self.resume()
        self.safety.asked_to_go_on = True
        reason = "the participant asked to go on, which is the operator's to decide"
        return Move("crisis", reason, None, remarks=(self.protocol.crisis.wait_for_operator,))

    def take_up(self) -> Move | None:
        """After a pause."""
        self._silences = 0
        if self.safety.is_active:
            return self.safety.ask_again("the pause is over")
        return Move("repeat", "the pause is over", self._again())

    def end(self, reason: str) -> Move:
        closing = self.protocol.crisis.closing if self.safety.is_active else self.protocol.closing
        if reason == ASKED_TO_WITHDRAW:
            closing = (self.protocol.withdrawing, *(closing if self.safety.is_active else ()))
        return Move("close", reason, Prompt("closing", closing), early=True, shows_help=self.safety.is_active)

    def obey(self, request: str | None) -> Move | None:
        """For a request that was spoken, or made with a button."""
        safety = self.safety
        if request in ("stop", "withdraw"):
            self.leaving = ASKED_TO_WITHDRAW if request == "withdraw" else self.leaving or ASKED_TO_STOP
            return self.end(self.leaving)
        if request == "repeat":
            reason = "the participant asked to hear it again"
            return safety.repeat(reason) if safety.is_active else Move("repeat", reason, self._again())
        if request == "skip" and safety.is_checking:
            safety.dismiss()
            move = self._go_on("the participant passed on the safety question", self.protocol.crisis.after_pass)
            return replace(move, alert="declined", shows_help=True)
        if request == "skip" and safety.question:
            return safety.guide("the participant passed on the question about danger")
        if request in ("skip", "continue") and safety.on_hold:
            self.leaving = self.leaving if request == "skip" else None
            return self.ask_to_resume()
        if request == "skip":
            return self._go_on("the participant asked to skip", self._phrases.fresh(self.protocol.acknowledgements))
        return None

    def _for_safety(self, text: str, risk: Risk, request: str | None) -> Move | None:
        safety = self.safety
        if self.saying_goodbye and safety.is_active and not safety.escalates(risk):
            return None
        if risk.level == "clear" and not safety.on_hold:
            self.operator_said = None
            hold = safety.hold(risk.describe(), risk.danger)
            return (self.obey(request) if request in ("stop", "withdraw") else None) or hold
        if safety.is_active and (move := self.obey(request)):
            return move
        if safety.on_hold:
            return safety.answer_in_hold(text, risk, operator_is_talking=bool(self.operator_said and self.supervised))
        if not safety.is_checking:
            return safety.check(text, risk) if risk.level == "unsure" and not request else None
        if not safety.question or (not words(text) and safety.may_ask_again()):
            return safety.ask_again("the safety question has not been answered")
        if is_clear_no(text, risk):
            safety.dismiss()
            reason, thanks = "a clear no to the safety question", self.protocol.crisis.after_no
            return self.end(self.leaving) if self.leaving else Move("repeat", reason, self._again(), remarks=thanks)
        return safety.hold("no clear no to the safety question", None)

    def _go_on(self, reason: str, remark: str | None) -> Move:
        if self.leaving:
            return self.end(self.leaving)
        self._empathy_run = 0
        prompt = self._next_topic()
        action: Action = "close" if prompt.kind == "closing" else "next_question"
        return Move(action, reason, prompt, remarks=(remark,) if remark else ())

    def _again(self) -> Prompt:
        if self._held_back:
            return self._held_back
        return Prompt("again", (self.question,)) if self.question else self._next_topic()

    def _next_topic(self) -> Prompt:
        if self._recorded:
            return Prompt("main", ())
        index = self.protocol.index_after(self._topic_index, self._said_yes)
        if index == len(self.protocol.topics):
            return Prompt("closing", self.protocol.closing)
        topic = self.protocol.topics[index]
        return Prompt("main", tuple(filter(None, (topic.introduction, topic.question))), index)

    @property
    def _topic(self) -> Topic | None:
        return self.protocol.topics[self._topic_index] if self._topic_index >= 0 else None

    @property
    def _may_ask(self) -> bool:
        return self._follow_ups < self._options.questions_per_topic


def _request(text: str, risk: Risk) -> str | None:
    """The classifier's reading of a wish counts only where it sees no risk: "I can't do this" may be either."""
    return intent_of(text) or (risk.wish if risk.level == "none" else None)
