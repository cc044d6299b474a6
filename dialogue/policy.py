"""The interview policy: answers in, moves out. No I/O and no clock."""

from dataclasses import dataclass, replace
from typing import Literal

from dialogue.empathy import Empathy, EmpathyOptions, Opportunity, choose_empathy, tells_of_death
from dialogue.intents import intent_of, says_yes
from dialogue.phrases import PhraseBook
from dialogue.protocol import Protocol, Topic
from dialogue.text.words import spoken_words

Action = Literal["empathize", "follow_up", "next_question", "repeat", "crisis", "close"]
UNSURE_OF_NONE = 0.7


@dataclass(frozen=True)
class PolicyOptions:
    empathy: EmpathyOptions
    questions_per_topic: int
    short_answer_words: int
    silent_questions_to_close: int


@dataclass(frozen=True)
class Prompt:
    """What the agent says last in a move. It counts only once `Policy.asked` confirms that it was spoken."""

    kind: Literal["main", "follow_up", "clarify", "again", "missed", "closing"]
    lines: tuple[str, ...]
    topic: int | None = None  # The index of a main question's.


@dataclass(frozen=True)
class Move:
    action: Action
    reason: str
    prompt: Prompt | None
    empathy: Empathy | None = None
    remarks: tuple[str, ...] = ()  # Fixed words before the prompt.
    withheld: bool = False  # The remarks stand where empathy would have, in a study's arm without it.
    early: bool = False  # A close before the protocol's end.


class Policy:
    def __init__(self, protocol: Protocol, options: PolicyOptions, seed: int) -> None:
        self._protocol = protocol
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
        self.supervised = False  # Then only the operator ends a crisis hold.
        self.question: str | None = None
        self.on_hold = False

    def begin(self) -> Move:
        return Move("next_question", "the interview begins", self._next_topic(), remarks=self._protocol.opening)

    def asked(self, prompt: Prompt) -> None:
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
        self.question, self.on_hold, self._retries = question, False, 0
        self._topic_index = 0
        self._follow_ups = 0 if new_topic else self._follow_ups + 1
        self._recorded = True

    def aside(self, line: str) -> None:
        """The operator has said this."""
        self.operator_said = line
        if "?" in line:
            self.operator_asked = line

    def hold_back(self, prompt: Prompt) -> None:
        """Until the operator's question has been answered."""
        self._held_back = prompt

    def empathised(self) -> None:
        self._empathy_run += 1

    def has_a_choice(self, text: str) -> bool:
        """Whether empathy could be the response to a turn that tells of no risk."""
        return bool(spoken_words(text)) and not (self.on_hold or self.saying_goodbye or intent_of(text))

    def answer(self, text: str, instance_text: str, opportunity: Opportunity | None, risk: str | None) -> Move:
        """`risk` is the risk check's finding. `opportunity` is None when the detector failed."""
        self._silences = 0
        to_operator, self.operator_asked = self.operator_asked, None
        branching = self._awaits_branch and self._said_yes is None and not (to_operator or risk or self.on_hold)
        if branching and not intent_of(text):
            self._said_yes = says_yes(text)
        self.saying_goodbye &= not risk
        if self.saying_goodbye:
            return self.end("the interview was already closing")
        if not risk and not spoken_words(text) and not (branching and self._said_yes):
            return self.not_understood("no words were recognised")
        if risk or self.on_hold:
            return self._in_crisis(text, risk)
        if move := self.obey(intent_of(text)):
            return move
        if opportunity is None:
            return self._go_on("the detector failed", self._phrases.fresh(self._protocol.lead_ins.neutral))
        if opportunity.label != "none":
            # A death is never passed over for the sake of variety.
            may_go_on = opportunity.chosen or self._empathy_run < self._options.empathy.max_in_a_row
            if may_go_on or tells_of_death(instance_text):
                return self.empathise(instance_text, opportunity)
            reason = f"{opportunity.describe()}, but the last {self._empathy_run} turns got empathy"
            return self._go_on(reason, self._phrases.any(self._protocol.lead_ins.neutral))
        if to_operator:
            thanks = (self._phrases.any(self._protocol.lead_ins.withheld),)
            return Move("repeat", "the answer was to the operator", self._again(), remarks=thanks)
        still_on_it = self._empathy_run > 0 and self._follow_ups > 0
        loss = opportunity.hints_at_loss or tells_of_death(instance_text)
        if opportunity.probabilities["none"] < UNSURE_OF_NONE or loss or still_on_it:
            # A brisk "Okay" would hurt here, or if the detector has missed something.
            return self._go_on(opportunity.describe(), self._phrases.any(self._protocol.lead_ins.neutral))
        if branching and self._said_yes is None and not self._clarified:
            return Move("follow_up", "neither a yes nor a no", Prompt("clarify", (self._protocol.yes_or_no,)))
        follow_up = self._topic.follow_up if self._topic and self._may_ask else None
        if follow_up and len(spoken_words(instance_text)) < self._options.short_answer_words:
            self._empathy_run = 0
            return Move("follow_up", f"a short answer; {opportunity.describe()}", Prompt("follow_up", (follow_up,)))
        return self._go_on(opportunity.describe(), self._phrases.fresh(self._protocol.acknowledgements))

    def empathise(self, text: str, opportunity: Opportunity) -> Move:
        empathy = choose_empathy(opportunity, text, self._protocol.lead_ins, self._phrases, self._options.empathy)
        invitation = None
        if self._topic and self._may_ask and not empathy.caveat:
            invitation = self._phrases.fresh(getattr(self._protocol.invitations, empathy.polarity))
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
        if self.on_hold:
            return self.end("nobody answered after the crisis script")
        self._silences += 1
        if self._silences >= 2 * self._options.silent_questions_to_close:
            return self.end("nobody answered")
        if self._silences % 2:
            return Move(
                "repeat", "silence", self._again(), remarks=(self._phrases.any(self._protocol.silence_prompts),)
            )
        return self._go_on("silence", None)

    def not_understood(self, reason: str) -> Move:
        if self.on_hold:
            return Move("crisis", reason, None)
        self._retries += 1
        if self._retries > len(self._protocol.say_again):
            return self._go_on(reason, None)
        return Move("repeat", reason, Prompt("missed", (self._phrases.any(self._protocol.say_again),)))

    def resume(self, reason: str = "the participant chose to go on") -> Move:
        """Leave the crisis hold, and with it the topic that led there."""
        self.on_hold = False
        return self._go_on(reason, self._protocol.crisis.resume)

    def ask_to_resume(self) -> Move:
        if not self.supervised:
            return self.resume()
        reason = "the participant asked to go on, which is the operator's to decide"
        return Move("crisis", reason, None, remarks=(self._protocol.crisis.wait_for_operator,))

    def take_up(self) -> Move:
        """After a pause."""
        self._silences = 0
        return Move("repeat", "the pause is over", self._again())

    def end(self, reason: str) -> Move:
        closing = self._protocol.crisis.closing if self.on_hold else self._protocol.closing
        return Move("close", reason, Prompt("closing", closing), early=True)

    def _in_crisis(self, text: str, risk: str | None) -> Move:
        if not self.on_hold:
            self.on_hold, self.operator_said = True, None
            return Move("crisis", str(risk), None, remarks=self._protocol.crisis.script)
        intent = None if risk else intent_of(text)
        if intent == "continue":
            return self.ask_to_resume()
        if intent == "stop":
            return self.end("the participant asked to stop")
        if intent == "repeat":
            return Move("crisis", "the participant asked to hear it again", None, remarks=self._protocol.crisis.script)
        if self.operator_said and self.supervised:
            return Move("crisis", risk or "the operator is talking with the participant", None)
        remark = self._phrases.any(self._protocol.crisis.still_here)
        return Move("crisis", risk or "questioning is on hold", None, remarks=(remark,))

    def obey(self, intent: str | None) -> Move | None:
        """For a request that was spoken, or made with a button."""
        if intent == "repeat":
            return Move("repeat", "the participant asked to hear it again", self._again())
        if intent == "skip":
            return self._go_on("the participant asked to skip", self._phrases.fresh(self._protocol.acknowledgements))
        return self.end("the participant asked to stop") if intent == "stop" else None

    def _go_on(self, reason: str, remark: str | None) -> Move:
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
        index = self._protocol.index_after(self._topic_index, self._said_yes)
        if index == len(self._protocol.topics):
            return Prompt("closing", self._protocol.closing)
        topic = self._protocol.topics[index]
        return Prompt("main", tuple(filter(None, (topic.introduction, topic.question))), index)

    @property
    def _topic(self) -> Topic | None:
        return self._protocol.topics[self._topic_index] if self._topic_index >= 0 else None

    @property
    def _may_ask(self) -> bool:
        return self._follow_ups < self._options.questions_per_topic
