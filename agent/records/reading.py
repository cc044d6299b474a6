"""Reads logs back, whole or cut short."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.records.journal import apply_corrections, unsettled_turns
from agent.records.log import CUT_SHORT, SCHEMA
from agent.records.turn_record import TurnRecord
from agent.settings.user_files import MAX_JSONL_BYTES, read_text, validate


@dataclass(frozen=True)
class LoggedInterview:
    folder: Path
    facts: dict[str, Any]
    turns: list[TurnRecord]

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def how_it_ended(self) -> str:
        return str((self.facts.get("ended") or {}).get("how", CUT_SHORT))

    @property
    def notes(self) -> list[str]:
        return list(self.facts.get("replay", {}).get("notes", []))

    @property
    def is_live(self) -> bool:
        return self.facts.get("mode") == "live"

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in read_journal(self.folder) if event.get("event") == kind]

    def played(self) -> list[dict[str, Any]]:
        """What the agent said aloud, with its times. A replay has none."""
        return [event for event in self.events("played") if event["heard"]]


def read_run(path: Path) -> list[LoggedInterview]:
    """One interview's folder, or a folder of them."""
    if not path.is_dir():
        raise ValueError(f"{path} is not a folder; give the --out folder of `harken serve` or `harken replay`")
    folders = (
        [path.resolve()] if (path / "turns.jsonl").exists() else [log.parent for log in path.glob("*/turns.jsonl")]
    )
    if not folders:
        raise ValueError(f"{path} holds no interview logs; give the --out folder of `harken serve` or `harken replay`")
    return [read_interview(folder) for folder in sorted(folders, key=lambda folder: folder.name.zfill(12))]


def read_interview(folder: Path) -> LoggedInterview:
    path = folder / "turns.jsonl"
    turns = [validate(TurnRecord, row, f"{path}, line {number}") for number, row in read_lines(path)]
    facts = read_facts(folder) if (folder / "interview.json").exists() else {}
    if facts.get("mode") == "live":
        journal = read_journal(folder)
        if not facts.get("ended") or any(event.get("stage") in ("interview", "last words") for event in journal):
            turns += unsettled_turns(folder.name, turns, journal)
        apply_corrections(turns, journal)
    return LoggedInterview(folder, facts, turns)


def read_journal(folder: Path) -> list[dict[str, Any]]:
    path = folder / "events.jsonl"
    return [event for _, event in read_lines(path)] if path.exists() else []


def read_facts(folder: Path) -> dict[str, Any]:
    path = folder / "interview.json"
    return _parse(read_text(path, MAX_JSONL_BYTES), str(path))


def read_lines(path: Path) -> list[tuple[int, dict[str, Any]]]:
    *whole, last = read_text(path, MAX_JSONL_BYTES).split("\n")
    rows = [(number, _parse(line, f"{path}, line {number}")) for number, line in enumerate(whole, 1) if line.strip()]
    try:
        json.loads(last)
    except ValueError:
        return rows  # Nothing follows the last line end, or a line that a crash tore.
    return [*rows, (len(whole) + 1, _parse(last, str(path)))]


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        row = json.loads(text)
    except ValueError:
        row = None
    if not isinstance(row, dict) or not isinstance(row.get("schema"), int):
        raise ValueError(f"{source} is not part of a Harken log; restore it from a copy")
    if row["schema"] > SCHEMA:
        raise ValueError(f"{source} was written by a newer Harken; upgrade to read it")
    return row
