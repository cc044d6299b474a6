"""What happens after each turn: risk check, detector, policy, reflection. Live, replay and `respond` all drive it."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from time import perf_counter
from typing import Any

import agent
from agent.models.loader import Models
from agent.records.log import InterviewLog
from agent.records.turn_record import (
    CauseRecord,
    Label,
    Modalities,
    OperatorRecord,
    OpportunityRecord,
    Rejection,
    Reply,
    RiskRecord,
    TurnRecord,
)
from agent.settings.schema import Settings
from dialogue.arms import Condition
from dialogue.conditions import SPEAKERS, Arm
from dialogue.empathy import LOSS_PROBABILITY, EmpathyOptions, Opportunity, tells_of_hardship
from dialogue.policy import Move, Policy, PolicyOptions
from dialogue.protocol import Protocol
from dialogue.replies.composer import Reflection
from dialogue.risk.check import Risk, RiskReader, check_risk
from dialogue.risk.rules import broken_rule
from dialogue.threshold import Adaptation, AdaptiveThreshold
from perception.opportunity import LABELS
from perception.opportunity.calibration import likelier_polarity
from perception.opportunity.detector import Trace, Verdict
from perception.opportunity.signals import Signals

HESITATION_S = 4.0
RUN_UP_WORDS = 15


@dataclass(frozen=True)
class Turn:
    text: str
    start_s: float | None = None
    end_s: float | None = None
    signals: Sequence[Signals] = ()
    whole: bool = True  # False if some of its speech could not be transcribed.
    typed: bool = False


@dataclass(frozen=True)
class Instance:
    """The participant's turns since the last main question or the last empathy."""

    question: str | None = None
    text: str = ""
    trace: Trace = field(default_factory=Trace)
    number: int = 1
    cleared: bool = True  # Whether all its words passed the risk check, and so may reach the speaker.


@dataclass(frozen=True)
class Detection:
    trace: Trace
    verdict: Verdict
    opportunity: Opportunity


@dataclass
class Findings:
    """What the models made of a turn. None is a model that failed."""

    risk: Risk | None = None
    detection: Detection | None = None
    timings_ms: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    """An operator's, in place of the detector's. `text` is a reply in their own words."""

    label: Label
    text: str | None = None


@dataclass(frozen=True)
class Decision:
    record: TurnRecord
    move: Move
    instance: Instance


def interview_facts(mode: str, settings: Settings, protocol: Protocol, models: Models) -> dict[str, Any]:
    """What interview.json must hold for a run to be understood and repeated."""
    return {
        "harken": agent.__version__,
        "mode": mode,
        "seed": settings.seed,
        "consent": None,
        "models": models.provenance,
        "settings": settings.without_secrets(),
        "protocol": protocol.model_dump(mode="json"),
    }


class Interviewer:
    """With a log, a model that fails degrades the turn and the fault is journalled. Without one, it raises."""

    def __init__(
        self,
        models: Models,
        settings: Settings,
        protocol: Protocol,
        log: InterviewLog | None,
        condition: Condition | None = None,
    ) -> None:
        self._models = models
        self._settings = settings.with_speaker(SPEAKERS[condition]) if condition in SPEAKERS else settings
        self._arm = Arm(condition, protocol.lead_ins, settings.seed)
        self._ignores_feeling = condition == "none" and not settings.study.equal_follow_ups
        self._log = log
        rules = settings.interview
        empathy = EmpathyOptions(rules.max_empathy_in_a_row, settings.reply.polarity_certainty)
        options = PolicyOptions(
            empathy, rules.questions_per_topic, rules.short_answer_words, rules.silent_questions_to_close
        )
        self.policy = Policy(protocol, options, settings.seed)
        adaptation = Adaptation(settings.detector.person_adaptation, settings.detector.recent_empathy)
        self._threshold = AdaptiveThreshold(adaptation)
        self._risk = RiskReader(lambda: models.risk)
        self.instance = Instance()
        self.turns = 0
        self.faults: list[str] = []
        self._previous: TurnRecord | None = None
        self._reflections: list[str] = []

    def new_instance(self) -> None:
        if self.instance.text:
            self.instance = Instance(number=self.instance.number + 1)

    def empathised(self) -> None:
        self.policy.empathised()
        self._threshold.empathised()

    def decide(self, turn: Turn, always_empathise: bool = False) -> Decision:
        findings = Findings()
        with self._stage("risk", self.turns + 1, findings.timings_ms):
            findings.risk = self.check_risk(turn)
        with self._stage("detect", self.turns + 1, findings.timings_ms):
            findings.detection = self.detect(turn)
        return self.conclude(turn, findings, always_empathise=always_empathise)

    def check_risk(self, turn: Turn) -> Risk:
        """Like `detect`, it changes nothing, so a live interview can give up on it."""
        text, threshold = self._with_run_up(turn), self._settings.risk.threshold
        risks = [check_risk(self._risk, question, text, threshold) for question in self._questions_in_the_air()]
        return max(risks, key=lambda risk: (risk.present, risk.probability or 0))

    def risk_by_rule(self, turn: Turn) -> Risk | None:
        """What can be known with no model."""
        rules = (broken_rule(question, self._with_run_up(turn)) for question in self._questions_in_the_air())
        return next((Risk(True, None, rule) for rule in rules if rule), None)

    def detect(self, turn: Turn) -> Detection:
        detector, instance = self._models.detector, self._instance_with(turn)
        trace = reduce(detector.advance, turn.signals, instance.trace)
        verdict = detector.judge(instance.question, instance.text, trace)
        threshold = self._threshold.value(self._models.threshold, likelier_polarity(verdict.probabilities))
        probabilities = {label: round(chance, 4) for label, chance in verdict.probabilities.items()}
        label = verdict.label(threshold, self._settings.detector.polarity_certainty)
        shadowed = label == "positive" and tells_of_hardship(instance.text, detector.judge_phrases)
        loss = label != "negative" and self._models.loss.probability(None, instance.text) >= LOSS_PROBABILITY
        return Detection(trace, verdict, Opportunity(label, probabilities, threshold, shadowed, loss))

    def conclude(
        self,
        turn: Turn,
        findings: Findings,
        choice: Choice | None = None,
        pressed: str | None = None,
        always_empathise: bool = False,
    ) -> Decision:
        """`pressed` is a button that the participant used during the turn: `skip` or `repeat`."""
        self.turns += 1
        question, risk, detection = self._question, findings.risk, findings.detection
        cleared = self.instance.cleared and risk is not None and not risk.present
        self.instance = replace(self._instance_with(turn), cleared=cleared)
        opportunity, modalities = None, {"text": bool(turn.text.strip()), "audio": False, "face": False}
        if detection:
            self.instance = replace(self.instance, trace=detection.trace)
            self._threshold.observe(detection.verdict.probabilities)
            opportunity, modalities = detection.opportunity, detection.verdict.modalities
        move = self._move(turn, risk, opportunity, choice, pressed)
        if always_empathise and opportunity and move.action != "crisis" and modalities["text"]:
            move = self.policy.insist(move, self.instance.text, opportunity)
        move = self._arm.apply(move)
        record = TurnRecord(
            interview=self._log.folder.name if self._log else None,
            turn=self.turns,
            instance=self.instance.number,
            start_s=None if turn.start_s is None else round(turn.start_s, 3),
            end_s=None if turn.end_s is None else round(turn.end_s, 3),
            question=question,
            text=turn.text,
            typed=turn.typed,
            modalities=Modalities(**modalities),
            opportunity=OpportunityRecord.model_validate(opportunity, from_attributes=True) if opportunity else None,
            risk=RiskRecord(**risk._asdict()) if risk else None,
            action=move.action,
            reason=move.reason,
            reply=_fixed_reply(move, choice),
            operator=OperatorRecord(choice=choice.label) if choice else None,
            timings_ms=findings.timings_ms,
        )
        if self._log:
            self._log.event("decision", record=record.as_json())
        self._previous = record
        return Decision(record, move, self.instance)

    def reflect(self, decision: Decision, cancelled: Callable[[], bool] = lambda: False) -> Reflection | None:
        """The sentence to follow the lead-in. It changes nothing, so it can be abandoned at any time."""
        empathy, instance, reflection = decision.move.empathy, decision.instance, None
        if empathy and empathy.reflect and instance.cleared:
            options = self._settings.reply.options()
            seed = self._settings.seed + zlib.crc32(instance.text.encode(errors="replace"))
            with self._stage("generate", decision.record.turn, {}):
                reflection = self._models.composer.compose(
                    instance.question, instance.text, empathy.polarity, options, seed, self._reflections, cancelled
                )
        return reflection

    def adopt(self, decision: Decision, reflection: Reflection | None) -> None:
        """Make a reflection part of the turn's reply."""
        record = decision.record
        if reflection is None or record.reply is None:
            return
        record.focus, record.emotion, record.distractors = reflection.focus, reflection.emotion, reflection.distractors
        record.causes = [CauseRecord(word=cause.word, score=round(cause.score, 4)) for cause in reflection.causes]
        record.timings_ms |= reflection.timings_ms
        record.reply.rejected = [Rejection(**rejection) for rejection in reflection.rejected]
        if reflection.sentence:
            lead_in = f"{record.reply.text} " if self._settings.reply.lead_in else ""
            record.reply.text, record.reply.source = lead_in + reflection.sentence, "generated"
            self._reflections.append(reflection.sentence)

    def read_ahead(self, turn: Turn) -> None:
        """For part of a turn: do now what `decide` would otherwise have to do at its end."""
        with self._stage("risk", self.turns + 1, {}):
            self._risk.read_ahead(self.policy.question, self._with_run_up(turn))

    def is_safe(self, text: str) -> bool:
        """For part of a turn: whether it is known to hold no statement of risk."""
        with self._stage("risk", self.turns + 1, {}):
            return not check_risk(self._risk, self.policy.question, text, self._settings.risk.threshold).present
        return False

    def _questions_in_the_air(self) -> list[str | None]:
        """Any line of the operator's may be one, as people in a hurry leave the question mark out."""
        return [self.policy.question, *filter(None, [self.policy.operator_said])]

    def _with_run_up(self, turn: Turn) -> str:
        """A long hesitation can split one statement over two turns, so the risk check reads across it."""
        previous = self._previous
        if not previous or previous.action == "crisis" or previous.question != self.policy.question or not turn.text:
            return turn.text
        hesitated = (turn.start_s or 0) - (previous.end_s or 0) < HESITATION_S
        return " ".join([*previous.text.split()[-RUN_UP_WORDS:], turn.text]) if hesitated else turn.text

    @property
    def _question(self) -> str | None:
        return self.policy.operator_asked or self.policy.question

    def _instance_with(self, turn: Turn) -> Instance:
        question = self.instance.question if self.instance.text else self._question
        return replace(self.instance, question=question, text=f"{self.instance.text} {turn.text}".strip())

    def _move(
        self, turn: Turn, risk: Risk | None, opportunity: Opportunity | None, choice: Choice | None, pressed: str | None
    ) -> Move:
        danger = risk.describe() if risk and risk.present else None
        if not danger and not self.policy.on_hold and (move := self.policy.obey(pressed)):
            return move
        if choice:
            certain = {label: float(label == choice.label) for label in LABELS}
            opportunity = replace(opportunity or Opportunity("none", certain, 0), label=choice.label, chosen=True)
        if opportunity and self._ignores_feeling:
            opportunity = replace(opportunity, label="none")
        move = self.policy.answer(turn.text, self.instance.text, opportunity, danger)
        if choice and choice.text and move.empathy:
            return replace(move, empathy=replace(move.empathy, lead_in=choice.text, reflect=False))
        if not turn.whole and turn.text and move.action != "crisis" and not choice:
            return self.policy.not_understood("part of the answer could not be transcribed")
        return move

    @contextmanager
    def _stage(self, name: str, turn: int, timings_ms: dict[str, int]) -> Iterator[None]:
        began = perf_counter()
        try:
            yield
        except Exception as error:
            if self._log is None:
                raise
            self.faults.append(f"{name} failed on turn {turn}: {error}")
            self._log.event("fault", stage=name, turn=turn, error=repr(error))
        timings_ms[name] = round(1000 * (perf_counter() - began))


def _fixed_reply(move: Move, choice: Choice | None) -> Reply | None:
    if move.empathy:
        return Reply(text=move.empathy.lead_in, source="operator" if choice and choice.text else "stock")
    return Reply(text=" ".join(move.remarks), source="script") if move.action == "crisis" and move.remarks else None
