"""Reads logs back, whole, running, cut short or damaged."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agent.records.journal import apply_corrections, unsettled_turns
from agent.records.log import CUT_SHORT, KEY_FACTS, SCHEMA, is_running, is_withdrawn
from agent.records.turn_record import TurnRecord
from dialogue.policy.protocol import Protocol

RUNNING = "running"
LIVE_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")

logger = logging.getLogger("harken")


@dataclass(frozen=True)
class LoggedInterview:
    folder: Path
    facts: dict[str, Any]
    turns: list[TurnRecord]
    is_running: bool
    damage: list[str]
    participant: str  # The study's id for them, or else the interview's.
    condition: str | None
    external_id: str | None
    edit: Callable[[Any], Any] = lambda entry: entry  # Applied to the journal as it is read.

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def how_it_ended(self) -> str:
        return str((self.facts.get("ended") or {}).get("how", RUNNING if self.is_running else CUT_SHORT))

    @property
    def notes(self) -> list[str]:
        return [*self.facts.get("replay", {}).get("notes", []), *self.damage]

    @property
    def is_live(self) -> bool:
        return self.facts.get("mode") == "live"

    @property
    def was_held_by_harken(self) -> bool:
        """A live interview, or a replay of one."""
        replay = self.facts.get("replay", {})
        return self.is_live or bool(replay.get("original")) or replay.get("words_from") == "log"

    @cached_property
    def protocol(self) -> Protocol | None:
        with suppress(ValidationError):
            return Protocol.model_validate(self.facts.get("protocol"))
        return None

    def topic_asked_by(self, question: str | None) -> str | None:
        """For the first release's logs, which name no topics."""
        topics = zip(self.protocol.topic_ids, self.protocol.topics, strict=True) if self.protocol else ()
        return next((name for name, topic in topics if question and topic.question == question), None)

    def journal(self) -> list[dict[str, Any]]:
        """Less the inputs that only a restart needs."""
        return [self.edit(entry) for entry in read_journal(self.folder) if entry["event"] != "input"]

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [self.edit(entry) for entry in read_journal(self.folder) if entry["event"] == kind]

    def played(self) -> list[dict[str, Any]]:
        """What the agent said aloud, with its times. A replay has none."""
        return [event for event in self.events("played") if event["heard"]]


def read_run(path: Path) -> list[LoggedInterview]:
    """One interview's folder, or a folder of them. One whose withdrawal has begun is left out."""
    if not path.is_dir():
        raise ValueError(f"{path} is not a folder; give the --out folder of `harken serve` or `harken replay`")
    logs = {*path.glob("*/turns.jsonl"), *path.glob("*/events.jsonl")}
    folders = {path.resolve()} if (path / "turns.jsonl").exists() else {log.parent for log in logs}
    interviews = []
    for folder in sorted(folders, key=lambda folder: folder.name.zfill(12)):
        try:
            interviews += [] if is_withdrawn(folder) else [read_interview(folder)]
        except (OSError, ValueError):
            if not is_withdrawn(folder):  # It may have been deleted while it was read.
                raise
    if not interviews:
        raise ValueError(f"{path} holds no interview logs; give the --out folder of `harken serve` or `harken replay`")
    return interviews


def live_interviews(out: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for folder in sorted(out.glob("*/")):
        try:
            facts = read_facts(folder)
        except (FileNotFoundError, ValueError):
            continue
        if facts.get("mode") == "live" and not folder.is_symlink():
            yield folder, facts


def find_interview(out: Path, name: str) -> Path | None:
    """By its own id, its participant's in any case, or the one that a recruiting platform sent."""
    found = [
        folder
        for folder, facts in live_interviews(out)
        if name.strip() in (folder.name, facts.get("external_id"))
        or name.strip().casefold() == (facts.get("participant") or folder.name).casefold()
    ]
    if len(found) > 1:
        raise ValueError(f"{name} could be any of {', '.join(folder.name for folder in found)}; give one of those")
    return found[0] if found else None


def read_interview(folder: Path) -> LoggedInterview:
    """What is damaged is named, and made good from the other files as far as it can be."""
    running, facts = is_running(folder), read_facts(folder)
    (rows, bad_turns), (journal, bad_events) = (read_lines(folder / name) for name in ("turns.jsonl", "events.jsonl"))
    turns = []
    for row in rows:
        try:
            turns.append(TurnRecord.model_validate(row))
        except ValidationError:
            bad_turns += 1
    counts = {"turns.jsonl": bad_turns, "events.jsonl": bad_events}
    damage = [f"{name} has {count} damaged line{'s' * (count > 1)}" for name, count in counts.items() if count]
    damage += ["interview.json is damaged or missing"] * facts.get("is_damaged", False)
    if damage:
        logger.warning("%s is read as far as it can be: %s", folder, "; ".join(damage))
    if facts.get("mode") == "live":
        faulted = any(event.get("stage") in ("interview", "last words") for event in journal)
        if damage or faulted or not facts.get("ended"):
            turns += unsettled_turns(folder.name, turns, journal, with_unjudged=not running)
            turns.sort(key=lambda record: record.turn)
    apply_corrections(turns, journal)
    whose = _original_facts(facts)
    who = (whose.get("participant") or folder.name, whose.get("condition"), whose.get("external_id"))
    logged = LoggedInterview(folder, facts, turns, running, damage, *who)
    if logged.is_live and not any("topic" in row for row in rows):
        topic = None
        for turn in turns:
            turn.topic = topic = turn.topic or logged.topic_asked_by(turn.question) or topic
    return logged


def _original_facts(facts: dict[str, Any]) -> dict[str, Any]:
    """A replay of a live interview is of the same participant."""
    with suppress(KeyError, OSError, ValueError):
        return read_facts(Path(facts["replay"]["original"]))
    return facts


def read_journal(folder: Path) -> list[dict[str, Any]]:
    return [entry for entry in read_lines(folder / "events.jsonl")[0] if "event" in entry]


def read_new_lines(path: Path, offset: int) -> tuple[list[dict[str, Any]], int]:
    """The whole lines that follow `offset` in a growing file, and where to go on from."""
    with path.open("rb") as file:
        file.seek(offset)
        whole = b"".join(file.read().rpartition(b"\n")[:2])
    rows = (_parse(line, path) for line in re.split(rb"\n|\0+", whole))
    return [row for row in rows if row], offset + len(whole)


def read_facts(folder: Path) -> dict[str, Any]:
    """If interview.json cannot be read, what the journal knows of it."""
    path = folder / "interview.json"
    if path.exists() and (facts := _parse(path.read_bytes(), path)):
        return facts
    if not (folder / "events.jsonl").exists() and not (folder / "turns.jsonl").exists():
        raise ValueError(f"{path} is not part of a Harken log; restore it from a copy")
    facts = {"is_damaged": True, "interview": folder.name, "mode": "live" if LIVE_NAME.fullmatch(folder.name) else None}
    for entry in read_journal(folder):
        if entry["event"] == "started":
            facts |= {"started_at": entry["at"], **{key: entry[key] for key in KEY_FACTS if key in entry}}
        elif entry["event"] == "ended":
            facts["ended"] = {"how": entry["how"], "at": entry["at"]}
    return facts


def read_lines(path: Path) -> tuple[list[dict[str, Any]], int]:
    """The rows, and how many lines were damaged. A last line that is unfinished may still be being written."""
    # A power cut can leave a run of NUL bytes in place of what was being written.
    lines = re.split(rb"\n|\0+", path.read_bytes()) if path.exists() else [b""]
    rows = [_parse(line, path) for line in lines if line.strip()]
    is_unfinished = bool(lines[-1].strip()) and rows[-1] is None
    return [row for row in rows if row], rows.count(None) - is_unfinished


def _parse(data: bytes, source: Path) -> dict[str, Any] | None:
    try:
        row = json.loads(data)
    except (ValueError, RecursionError):
        return None
    if not isinstance(row, dict) or not isinstance(row.get("schema"), int):
        return None
    if row["schema"] > SCHEMA:
        raise ValueError(f"{source} was written by a newer Harken; upgrade to read it")
    return row
