"""How a run's verdicts stand against the recorded interviewer, and against another run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from agent.records.reading import LoggedInterview
from agent.records.turn_record import TurnRecord
from perception.opportunity.metrics import Confusion
from perception.recordings.exchanges import MIN_INSTANCE_S


@dataclass(frozen=True)
class Scored:
    """The last turn of an instance, with both labels."""

    interview: str
    record: TurnRecord
    text: str  # Of the whole instance.
    reference: str
    verdict: str


@dataclass(frozen=True)
class ReferenceAgreement:
    instances: list[Scored]
    too_short: int
    unjudged: int
    labelled_by: list[str]
    why_no_reference: list[str]

    @classmethod
    def of(cls, interviews: Sequence[LoggedInterview]) -> "ReferenceAgreement":
        instances, too_short, unjudged, labelled_by, reasons = [], 0, 0, set(), set()
        for interview in interviews:
            replay = interview.facts.get("replay", {})
            for _, group in groupby(interview.turns, lambda record: record.instance):
                records = list(group)
                corrected = [record for record in records if replay and record.operator and record.operator.correction]
                last = (corrected or records)[-1]
                records = records[: records.index(last) + 1]
                label = (
                    last.operator.correction if corrected and last.operator else last.reference and last.reference.label
                )
                spoken_s = sum((record.end_s or 0) - (record.start_s or 0) for record in records)
                if not label:
                    reasons.add(_why_no_reference(interview))
                elif not last.opportunity:
                    unjudged += 1
                elif spoken_s < MIN_INSTANCE_S and last.start_s is not None and not corrected:
                    too_short += 1
                else:
                    text = " ".join(record.text for record in records)
                    instances.append(Scored(interview.id, last, text, label, last.opportunity.label))
                    labelled_by.add("correction" if corrected else replay.get("labels_by") or "phrases")
        return cls(instances, too_short, unjudged, sorted(labelled_by), sorted(reasons))

    @property
    def why_no_f1(self) -> str:
        counts = {f"are under {MIN_INSTANCE_S} s": self.too_short, "got no verdict from the detector": self.unjudged}
        reasons = [f"of the instances with a reference, {count} {why}" for why, count in counts.items() if count]
        return "; ".join(reasons or self.why_no_reference) or "there are no turns"

    @property
    def confusion(self) -> Confusion:
        return Confusion.of([item.reference for item in self.instances], [item.verdict for item in self.instances])

    @property
    def modalities(self) -> dict[str, int]:
        """In how many instances each was present."""
        counts = Counter(name for item in self.instances for name, present in item.record.modalities if present)
        return {name: counts[name] for name in ("text", "audio", "face")}

    @property
    def disagreements(self) -> list[Scored]:
        return [item for item in self.instances if item.reference != item.verdict]


def _why_no_reference(interview: LoggedInterview) -> str:
    replay = interview.facts.get("replay", {})
    if not replay or replay.get("original"):
        return "Harken held the interview itself, so there is no recorded interviewer to compare it with"
    if not replay.get("interviewer_masked", True):
        return "the interviewer's words are unknown, so no instance has a reference"
    return "the interviewer responded to no answer, so no instance has a reference"


def paired_turns(
    first: Sequence[LoggedInterview], second: Sequence[LoggedInterview]
) -> Iterator[tuple[str, TurnRecord, TurnRecord]]:
    """Turns of the same interview that cover mostly the same time. Their numbers can differ, as with --asr."""
    others = {interview.id: interview for interview in second}
    for interview in first:
        unmatched = list(others[interview.id].turns) if interview.id in others else []
        for record in interview.turns:
            if (other := next((other for other in unmatched if _coincide(record, other)), None)) is not None:
                unmatched.remove(other)
                yield interview.id, record, other


def _coincide(one: TurnRecord, other: TurnRecord) -> bool:
    if one.start_s is None or one.end_s is None or other.start_s is None or other.end_s is None:
        return one.turn == other.turn
    shared_s = min(one.end_s, other.end_s) - max(one.start_s, other.start_s)
    return shared_s >= max(one.end_s - one.start_s, other.end_s - other.start_s) / 2
