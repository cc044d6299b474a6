"""Writes an interview's folder: interview.json, events.jsonl and turns.jsonl."""

import json
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from agent.records.turn_record import TurnRecord

SCHEMA = 1
CUT_SHORT = "cut short"


def open_private(path: Path, mode: str, encoding: str = "utf-8") -> IO[str]:
    """A text file that only its owner can read."""
    return open(path, mode, encoding=encoding, newline="", opener=_for_owner)


def create_private(path: Path) -> IO[bytes]:
    """The same for bytes. It must be new."""
    return open(path, "xb", opener=_for_owner)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    partial = path.with_suffix(".partial")
    with open_private(partial, "w") as file:
        file.write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def replace_whole(path: Path, data: bytes) -> None:
    """For its owner alone. If it fails, what was there stays."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with create_private(Path(scratch, "partial")) as file:
            file.write(data)
        Path(scratch, "partial").replace(path)


def journal_entry(kind: str, /, **fields: Any) -> dict[str, Any]:
    return {"schema": SCHEMA, "at": now(), "event": kind, **fields}


class _Lines:
    """Appends to a file, and keeps whatever the disk would not take."""

    def __init__(self, path: Path) -> None:
        self.file = open(path, "ab", buffering=0, opener=_for_owner)  # noqa: SIM115
        self.unsaved = bytearray()

    def save(self) -> None:
        while self.unsaved:
            del self.unsaved[: self.file.write(bytes(self.unsaved))]


class InterviewLog:
    """Until `close`, interview.json says that the log was cut short, as it will have been if the process dies.

    With `on_trouble`, a line that cannot be written is reported there and kept for the next try; without, it raises.
    Both callbacks may be called from any thread.
    """

    def __init__(
        self,
        folder: Path,
        facts: Mapping[str, Any],
        on_event: Callable[[dict[str, Any]], None] = lambda event: None,
        on_trouble: Callable[[OSError], None] | None = None,
    ) -> None:
        folder.mkdir(mode=0o700, parents=True)
        self.folder = folder
        self._on_event, self._on_trouble = on_event, on_trouble
        self._facts = {"schema": SCHEMA, "interview": folder.name, "started_at": now(), "ended": None}
        self._facts |= {"cut_short": True, **facts}
        write_json(folder / "interview.json", self._facts)
        self._events, self._turns = _Lines(folder / "events.jsonl"), _Lines(folder / "turns.jsonl")
        self._lock = threading.Lock()
        self.event("started")

    @property
    def is_open(self) -> bool:
        return not self._events.file.closed

    def event(self, kind: str, /, **fields: Any) -> None:
        entry = journal_entry(kind, **fields)
        self._append(self._events, entry)
        self._on_event(entry)

    def settle(self, record: TurnRecord) -> None:
        self.event("turn", record=record.as_json())
        self._append(self._turns, record.as_json())

    def sync(self) -> None:
        """Make what has been written survive a power cut. It blocks, so keep it off the event loop."""
        with self._reporting():
            self._save_all()

    def close(self, how: str, **facts: Any) -> None:
        """If it raises `OSError`, nothing is lost yet: call it again."""
        if not self._facts["ended"]:
            self._facts |= facts | {"ended": {"how": how, "at": now()}, "cut_short": how == CUT_SHORT}
            self.event("ended", how=how)
        self._save_all()
        write_json(self.folder / "interview.json", self._facts)
        self._save_all()
        self.abandon()

    def abandon(self) -> None:
        with self._lock:
            self._events.file.close()
            self._turns.file.close()

    def _save_all(self) -> None:
        for lines in (self._events, self._turns):
            with self._lock:
                if lines.file.closed:
                    return
                lines.save()
            os.fsync(lines.file.fileno())

    def _append(self, lines: _Lines, row: Mapping[str, Any]) -> None:
        with self._reporting(), self._lock:
            if not lines.file.closed:  # A worker that was given up on may report after the end.
                lines.unsaved += json.dumps(row).encode() + b"\n"
                lines.save()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._on_trouble:
                raise
            self._on_trouble(error)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _for_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
