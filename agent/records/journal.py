"""What only events.jsonl knows about turns: those that a crash left unsettled, and later corrections."""

from collections.abc import Sequence
from typing import Any

from agent.records.log import CUT_SHORT
from agent.records.turn_record import Modalities, OperatorRecord, TurnRecord

Journal = Sequence[dict[str, Any]]


def unsettled_turns(
    interview: str, settled: Sequence[TurnRecord], journal: Journal, with_unjudged: bool
) -> list[TurnRecord]:
    """Turns that were judged but not settled, then one for the words that were never judged."""
    done = {record.turn for record in settled}
    records = {event["record"]["turn"]: event["record"] for event in journal if event["event"] in ("decision", "turn")}
    found = [TurnRecord.model_validate(record) for turn, record in records.items() if turn not in done]
    judged = sorted([*settled, *found], key=lambda record: record.turn)
    taken = [(turn.start_s or 0, turn.end_s or 0) for turn in judged if not turn.typed]
    ignored = [event for event in journal if event["event"] == "ignored"]
    taken += [(event["start_s"], event.get("end_s") or event["start_s"]) for event in ignored]
    typed = [event for event in journal if event["event"] == "words" and event.get("typed")]
    left = typed[sum(turn.typed for turn in judged) :] + [
        event
        for event in journal
        if event["event"] == "words"
        and not event.get("typed")
        and not any(start_s <= event["end_s"] and event["start_s"] < end_s + 1e-3 for start_s, end_s in taken)
    ]
    if not left or not with_unjudged:
        return found
    left.sort(key=lambda event: event["start_s"])
    asked = [event["text"] for event in journal if event["event"] == "asked" and event["kind"] != "missed"]
    in_hand = TurnRecord(
        interview=interview,
        turn=judged[-1].turn + 1 if judged else 1,
        instance=judged[-1].instance + 1 if judged else 1,
        start_s=left[0]["start_s"],
        end_s=left[-1]["end_s"],
        question=asked[-1] if asked else None,
        text=" ".join(event["text"] for event in left),
        modalities=Modalities(text=True, audio=False, face=False),
        opportunity=None,
        risk=None,
        action="close",
        reason=f"the interview was {CUT_SHORT} before these words were judged",
    )
    return [*found, in_hand]


def apply_corrections(turns: Sequence[TurnRecord], journal: Journal) -> None:
    latest = {event["turn"]: event["label"] for event in journal if event["event"] == "correction"}
    for record in turns:
        if record.turn in latest:
            choice = record.operator.choice if record.operator else None
            record.operator = OperatorRecord(choice=choice, correction=latest[record.turn])
