"""The moments of a replayed interview that called for empathy, and whether its interviewer met them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.records.reading import LoggedInterview
from agent.records.turn_record import TurnRecord

FOR_SAFETY = ("crisis", "check_safety")
LAST_RESPONSE_S = 15  # How long to play on after the last turn.


@dataclass(frozen=True)
class Moment:
    kind: str  # negative, positive or risk.
    outcome: str  # met, missed, or unknown where the interviewer's words are.
    turns: list[TurnRecord]  # The whole answer.
    record: TurnRecord  # The turn with the cause, and with Harken's reply.
    response: str | None
    sound: str | None  # The address of this stretch of the user's own file.


def has_moments(interview: LoggedInterview) -> bool:
    """Only where someone else held the interview."""
    return "replay" in interview.facts and not interview.was_held_by_harken


def moments_of(interview: LoggedInterview) -> list[Moment]:
    replay, moments = interview.facts["replay"], []
    is_known = replay.get("interviewer_masked", True)
    withheld = {event["turn"]: event["record"] for event in interview.events("empathy_withheld")}
    answers = list(_answers(interview.turns, is_known))
    for turns, following in zip(answers, [*answers[1:], None], strict=False):
        if not (called := _calling(turns)):
            continue
        kind, record = called
        if record.turn in withheld:
            written = TurnRecord.model_validate(withheld[record.turn])
            record = record.model_copy(update={key: getattr(written, key) for key in ("focus", "causes", "reply")})
        reference, sound = turns[-1].reference, None
        outcome = "met" if reference and reference.label != "none" else "missed" if is_known else "unknown"
        if replay.get("audio") and turns[0].start_s is not None:
            until_s = (following and following[0].start_s) or (turns[-1].end_s or 0) + LAST_RESPONSE_S
            sound = f"{Path(replay['audio']).as_uri()}#t={turns[0].start_s:.1f},{until_s:.1f}"
        moments.append(Moment(kind, outcome, turns, record, reference.text if reference else None, sound))
    return moments


def _answers(turns: Sequence[TurnRecord], is_known: bool) -> Iterator[list[TurnRecord]]:
    """Each runs up to the interviewer's response."""
    answer = []
    for record in turns:
        answer.append(record)
        if record.reference or not is_known or record is turns[-1]:
            yield answer
            answer = []


def _calling(turns: Sequence[TurnRecord]) -> tuple[str, TurnRecord] | None:
    """Risk comes first, then the researcher's own label, then the detector's."""
    if at_risk := [record for record in turns if record.action in FOR_SAFETY]:
        return "risk", min(at_risk, key=lambda record: FOR_SAFETY.index(record.action))
    labelled = [(record.operator.label, record) for record in turns if record.operator and record.operator.label]
    judged = [(record.opportunity.label, record) for record in turns if record.opportunity]
    calls = [(label, record) for label, record in labelled or judged if label != "none"]
    return max(calls, key=lambda call: bool(call[1].causes), default=None)
