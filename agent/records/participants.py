"""One row for each participant, with the empathy that they were really given."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from agent.records.reading import RUNNING, LoggedInterview
from agent.records.scores import questionnaire_scores
from agent.records.sheets import write_sheet
from agent.study.plan import Study

COLUMNS = [
    *("schema", "participant", "condition", "status", "interview", "started_at", "ended", "duration_s"),
    *("consent_version", "camera", "recording", "turns", "typed_turns", "words", "follow_ups", "opportunities"),
    *("empathy_withheld", "empathy_delivered", "delivered_generated", "delivered_stock", "delivered_operator"),
    *("empathy_cut_off", "crisis_turns", "operator_choices", "operator_lines", "pauses", "reconnections", "faults"),
    *("median_first_audio_ms", "median_empathy_first_audio_ms", "median_pause_ms", "safety_questions"),
    *("probes", "requests", "topics_skipped", "summary_corrected", "external_id", "topics", "corrections"),
]


def write_participants(interviews: Sequence[LoggedInterview], study: Study | None, path: Path) -> None:
    rows = participant_rows(interviews, study)
    columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))  # With any questionnaire's.
    write_sheet(path, columns, ([(row | {"schema": 1}).get(column) for column in columns] for row in rows))


def participant_rows(interviews: Sequence[LoggedInterview], study: Study | None) -> list[dict[str, Any]]:
    """Those who withdrew, or whose data expired, keep a row with their condition and nothing else."""
    rows = [_row(interview) for interview in interviews]
    present = {row["participant"] for row in rows}
    for link in study.plan.links if study else ():
        if study and link.participant not in present and (status := study.status(link.participant)) != "unused":
            rows.append({"participant": link.participant, "condition": link.condition, "status": status})
    return sorted(rows, key=lambda row: row["participant"].zfill(12))


def _row(interview: LoggedInterview) -> dict[str, Any]:
    facts, turns, consent = interview.facts, interview.turns, interview.facts.get("consent") or {}
    events = defaultdict[str, list[dict[str, Any]]](list)
    for event in interview.journal():
        events[event["event"]].append(event)
    replies = [turn.reply for turn in turns if turn.action == "empathize" and turn.reply]
    heard = [reply for reply in replies if reply.heard]
    whole = [reply for reply in heard if reply.heard == " ".join(reply.text.split())]
    moments = [turn for turn in turns if turn.action == "empathize" or "pause" in turn.timings_ms]
    ends_s = [*(turn.end_s or 0 for turn in turns), *(event["end_s"] for event in events["played"] if event["heard"])]
    return {
        "participant": interview.participant,
        "condition": interview.condition,
        "external_id": interview.external_id,
        "status": interview.how_it_ended if interview.how_it_ended in ("completed", RUNNING) else "incomplete",
        "interview": interview.id,
        "started_at": facts.get("started_at"),
        "ended": interview.how_it_ended,
        "duration_s": round(max(ends_s, default=0), 1),
        "consent_version": consent.get("version"),
        "camera": consent.get("camera"),
        "recording": consent.get("recording"),
        "turns": len(turns),
        "typed_turns": sum(turn.typed for turn in turns),
        "words": sum(len(turn.text.split()) for turn in turns),
        "follow_ups": sum(event["kind"] in ("follow_up", "probe") for event in events["asked"]),
        "opportunities": sum(bool(turn.opportunity and turn.opportunity.label != "none") for turn in turns),
        "empathy_withheld": sum(event["withheld"] for event in events["empathy"]),
        "empathy_delivered": len(whole),
        **{
            f"delivered_{source}": sum(r.source == source for r in whole)
            for source in ("generated", "stock", "operator")
        },
        "empathy_cut_off": len(heard) - len(whole),
        "crisis_turns": sum(turn.action == "crisis" for turn in turns),
        "safety_questions": sum(turn.action == "check_safety" for turn in turns),
        "operator_choices": sum(bool(turn.operator and turn.operator.choice) for turn in turns),
        "operator_lines": sum(event.get("by") == "operator" for event in interview.played()),
        "pauses": sum(event["by"] != "connection" for event in events["paused"]),
        "reconnections": sum(event["by"] == "connection" for event in events["resumed"]),
        "faults": len(events["fault"]),
        "median_first_audio_ms": _median([turn.timings_ms.get("first_audio") for turn in turns]),
        "median_empathy_first_audio_ms": _median([turn.timings_ms.get("first_audio") for turn in moments]),
        "median_pause_ms": _median([turn.timings_ms.get("pause") for turn in turns]),
        "topics": "; ".join(dict.fromkeys(turn.topic for turn in turns if turn.topic)),
        "corrections": sum(bool(turn.operator and turn.operator.correction) for turn in turns),
        "probes": sum(event["kind"] == "probe" for event in events["asked"]),
        "requests": sum(turn.request is not None for turn in turns),
        "topics_skipped": len({event["topic"] for event in events["skipped"]}),
        "summary_corrected": bool(events["summary_corrected"]),
        **questionnaire_scores(interview),
    }


def _median(values: Sequence[int | None]) -> int | None:
    known = [value for value in values if value is not None]
    return round(median(known)) if known else None
