"""Logs as spreadsheets: a tidy table, a DAIC-style transcript, and blinded sheets for raters."""

import csv
import io
import random
from collections.abc import Iterable, Sequence
from pathlib import Path

from agent.records.agreement import paired_turns
from agent.records.log import open_private
from agent.records.reading import LoggedInterview
from agent.records.tiers import speech_of
from agent.records.turn_record import TurnRecord
from dialogue.text.words import plain
from perception.opportunity import LABELS

DELIMITERS = ",;\t"  # Those that a spreadsheet may save a sheet with.
WHOSE = ("participant", "condition", "external_id")
STAGES = ("transcribe", "risk", "detect", "causes", "generate", "first_audio")
# Column: its path in the record.
COLUMNS = {
    **{name: name for name in ("schema", "interview", "turn", "instance", "start_s", "end_s", "question", "text")},
    **{f"has_{name}": f"modalities.{name}" for name in ("text", "audio", "face")},
    "label": "opportunity.label",
    **{f"p_{label}": f"opportunity.probabilities.{label}" for label in LABELS},
    "threshold": "opportunity.threshold",
    "risk": "risk.present",
    **{name: name for name in ("action", "reason", "emotion", "focus", "causes")},
    "reply": "reply.text",
    **{f"reply_{name}": f"reply.{name}" for name in ("source", "heard", "rejected")},
    **{f"reference_{name}": f"reference.{name}" for name in ("label", "text")},
    **{f"{stage}_ms": f"timings_ms.{stage}" for stage in STAGES},
    "typed": "typed",
    **{f"operator_{name}": f"operator.{name}" for name in ("choice", "correction")},
    **{f"risk_{name}": f"risk.{name}" for name in ("level", "danger")},
    **{name: name for name in ("topic", "request")},
    "probe": "probe.text",
    "probe_source": "probe.source",
    "item": "item.item",
    **{f"item_{name}": f"item.{name}" for name in ("option", "score", "interpreted")},
    **{name: name for name in (*WHOSE, "doubtful", "language")},
}


def write_turns(interviews: Sequence[LoggedInterview], path: Path) -> None:
    records = [record.as_json() | _whose(interview) for interview in interviews for record in interview.turns]
    write_sheet(path, list(COLUMNS), ([_field(record, place) for place in COLUMNS.values()] for record in records))


def write_transcript(interview: LoggedInterview, path: Path) -> None:
    rows = [
        (f"{item.start_s:.3f}", f"{item.end_s:.3f}", speaker, " ".join(item.text.split()))
        for speaker, item in sorted(speech_of(interview), key=lambda entry: entry[1].start_s)
    ]
    write_sheet(path, ["start_time", "stop_time", "speaker", "value"], rows, delimiter="\t", encoding="utf-8")


def write_ratings(
    run: Sequence[LoggedInterview], other: Sequence[LoggedInterview] | None, sheet: Path, key: Path, seed: int
) -> None:
    """Harken's replies against another run's, or else against the recorded interviewer's."""
    pairs: list[tuple[str, TurnRecord, dict[str, str]]] = []
    if other is None:
        for interview in run:
            for record in interview.turns:
                if (reply := _empathy(record)) and record.reference:
                    pairs.append((interview.id, record, {"harken": reply, "recorded": record.reference.text}))
    else:
        for name, record, theirs in paired_turns(run, other):
            if (reply := _empathy(record)) and (rival := _empathy(theirs)) and reply != rival:
                pairs.append((name, record, {"first run": reply, "second run": rival}))
    if not pairs:
        raise ValueError("no turn has two different replies to rate; use --compare with another run of the recordings")
    rng = random.Random(seed)
    rng.shuffle(pairs)
    swaps = rng.sample([index % 2 for index in range(len(pairs) + 1)], len(pairs))  # Each side comes first as often.
    items, answers = [], []
    for item, ((name, record, replies), swap) in enumerate(zip(pairs, swaps, strict=True), 1):
        order = list(replies)[:: -1 if swap else 1]
        # The corpus has no case or punctuation, which would give Harken's replies away.
        shown = [replies[side] if other else plain(replies[side]) for side in order]
        interview = next(interview for interview in run if interview.id == name)
        items.append([item, record.question, _instance_text(interview, record), *shown, "", ""])
        answers.append([item, name, record.turn, *order, interview.participant, interview.condition, record.topic])
    write_sheet(sheet, ["item", "question", "answer", "reply_a", "reply_b", "better (A, B or same)", "comment"], items)
    write_sheet(key, ["item", "interview", "turn", "reply_a", "reply_b", "participant", "condition", "topic"], answers)


def _whose(interview: LoggedInterview) -> dict[str, str | None]:
    return {name: getattr(interview, name) for name in WHOSE}


def _empathy(record: TurnRecord) -> str | None:
    return record.reply.text if record.reply and record.action == "empathize" else None


def _instance_text(interview: LoggedInterview, last: TurnRecord) -> str:
    return " ".join(turn.text for turn in interview.turns if turn.instance == last.instance and turn.turn <= last.turn)


def _field(record: object, place: str) -> object:
    for key in place.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    if isinstance(record, list):
        return "; ".join(item if isinstance(item, str) else item.get("word") or item["reason"] for item in record)
    return record


def write_sheet(
    path: Path,
    header: list[str],
    rows: Iterable[Sequence[object]],
    delimiter: str = ",",
    encoding: str = "utf-8-sig",
) -> None:
    """Excel reads a file as UTF-8 only if it begins with a BOM."""
    with open_private(path, "w", encoding) as file:
        file.write(sheet_text(header, rows, delimiter))


def sheet_text(header: list[str], rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerow(header)
    writer.writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula, and R and pandas stop reading at a NUL."""
    if not isinstance(cell, str):
        return cell
    text = cell.replace("\0", " ")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
