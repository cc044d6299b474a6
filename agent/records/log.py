"""Writes an interview's folder: interview.json, events.jsonl and turns.jsonl."""

import json
import os
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from agent.records.turn_record import TurnRecord

SCHEMA = 1


def open_private(path: Path, mode: str, encoding: str = "utf-8") -> IO[str]:
    """A text file that only its owner can read."""
    return open(path, mode, encoding=encoding, newline="", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    partial = path.with_suffix(".partial")
    with open_private(partial, "w") as file:
        file.write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    partial.replace(path)


class InterviewLog:
    """`ended` stays null in interview.json until `close`, which marks a log that was cut short."""

    def __init__(self, folder: Path, facts: Mapping[str, Any]) -> None:
        folder.mkdir(mode=0o700, parents=True)
        self.folder = folder
        self._facts = {"schema": SCHEMA, "interview": folder.name, "started_at": _now(), "ended": None, **facts}
        write_json(folder / "interview.json", self._facts)
        self._events = open_private(folder / "events.jsonl", "x")
        self._turns = open_private(folder / "turns.jsonl", "x")
        self._lock = threading.Lock()
        self.event("started")

    def event(self, kind: str, **fields: Any) -> None:
        self._append(self._events, {"schema": SCHEMA, "at": _now(), "event": kind, **fields})

    def settle(self, record: TurnRecord) -> None:
        self.event("turn", record=record.as_json())
        self._append(self._turns, record.as_json())

    def sync(self) -> None:
        """Make what has been written survive a power cut. It blocks, so keep it off the event loop."""
        for file in (self._events, self._turns):
            os.fsync(file.fileno())

    def close(self, how: str, **facts: Any) -> None:
        self.event("ended", how=how)
        self.sync()
        with self._lock:
            self._events.close()
            self._turns.close()
        write_json(self.folder / "interview.json", self._facts | facts | {"ended": {"how": how, "at": _now()}})

    def _append(self, file: IO[str], row: Mapping[str, Any]) -> None:
        with self._lock:
            if not file.closed:  # A worker that was given up on may report after the end.
                file.write(json.dumps(row) + "\n")
                file.flush()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
