"""Writes an interview's folder: interview.json, events.jsonl and turns.jsonl."""

import json
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

import agent
from agent.settings.schema import Settings
from dialogue.policy.protocol import Protocol

SCHEMA = 1
CUT_SHORT = "cut short"
COMPLETED = "completed"  # How a replay ends.
LOCK_FILE = "running.lock"
WITHDRAWN_MARK = "withdrawn"
PARTIAL_PREFIX = ".harken-partial-"
LOCK_WAIT_S = 1.0  # A reader may be trying it.
# Also in the journal's first line, so that an interview can be found and withdrawn if interview.json is damaged.
KEY_FACTS = ("mode", "participant", "external_id", "condition", "consent", "withdrawal_sha256")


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
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path.parent) as scratch:
        with create_private(Path(scratch, "partial")) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        Path(scratch, "partial").replace(path)


def journal_entry(kind: str, /, **fields: Any) -> dict[str, Any]:
    return {"schema": SCHEMA, "at": now(), "event": kind, **fields}


def interview_facts(mode: str, settings: Settings, protocol: Protocol, models: Mapping[str, object]) -> dict[str, Any]:
    """What interview.json must hold for a run to be understood and repeated."""
    return {
        "harken": agent.__version__,
        "mode": mode,
        "seed": settings.seed,
        "consent": None,
        "models": models,
        "settings": settings.without_secrets(),
        "protocol": protocol.model_dump(mode="json"),
    }


def is_running(folder: Path) -> bool:
    """Whether a process is writing this log. The system frees its lock when it dies."""
    if (folder / LOCK_FILE).exists():
        try:
            with _lock_of(folder).acquire(timeout=0):
                pass
        except OSError as error:  # Also on a copy that cannot be written to.
            return isinstance(error, Timeout)
    return False


def is_withdrawn(folder: Path) -> bool:
    return (folder / WITHDRAWN_MARK).exists() or not folder.exists()


def ends_unfinished(path: Path) -> bool:
    """As when a crash tore the last line. The next must then begin on a new one."""
    return path.read_bytes()[-1:] not in (b"", b"\n")


class _Lines:
    """Appends to a file, and keeps whatever the disk would not take."""

    def __init__(self, path: Path) -> None:
        self.file = open(path, "ab", buffering=0, opener=_for_owner)  # noqa: SIM115
        self.unsaved = bytearray(b"\n" * ends_unfinished(path))

    def save(self) -> None:
        while self.unsaved:
            del self.unsaved[: self.file.write(bytes(self.unsaved))]


class InterviewLog:
    """Until `close`, interview.json says that the log was cut short, as it will have been if the process dies.

    With `on_trouble`, a line that cannot be written is reported there and kept for the next try; without, it raises.
    With no `facts`, it goes on with a log that was cut short. Both callbacks may be called from any thread.
    """

    def __init__(
        self,
        folder: Path,
        facts: Mapping[str, Any] | None,
        on_event: Callable[[dict[str, Any]], None] = lambda event: None,
        on_trouble: Callable[[OSError], None] | None = None,
    ) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=facts is None)
        self.folder, self._on_event, self._on_trouble = folder, on_event, on_trouble
        self._lock, self._running = threading.Lock(), _lock_of(folder)
        self._running.acquire(timeout=LOCK_WAIT_S)
        if facts is None:
            self.facts: dict[str, Any] = json.loads((folder / "interview.json").read_bytes())
        else:
            self.facts = {"schema": SCHEMA, "interview": folder.name, "started_at": now(), "ended": None}
            self.facts |= {"cut_short": True, **facts}
            write_json(folder / "interview.json", self.facts)
        self._events, self._turns = _Lines(folder / "events.jsonl"), _Lines(folder / "turns.jsonl")
        if facts is not None:
            self.event("started", **{key: facts[key] for key in KEY_FACTS if key in facts})

    @property
    def is_open(self) -> bool:
        return not self._events.file.closed

    def event(self, kind: str, /, **fields: Any) -> None:
        self.append(journal_entry(kind, **fields))

    def append(self, *entries: dict[str, Any]) -> None:
        """In one write, so that a kill cannot fall between them. A settled turn goes to turns.jsonl too."""
        self._append(self._events, *entries)
        for entry in entries:
            if entry["event"] == "turn":
                self.add_turn(entry["record"])
            self._on_event(entry)

    def add_turn(self, record: Mapping[str, Any]) -> None:
        self._append(self._turns, record)

    def sync(self) -> None:
        """Make what has been written survive a power cut. It blocks, so keep it off the event loop."""
        with self._reporting():
            self._save_all()

    def close(self, how: str, **facts: Any) -> None:
        """If it raises `OSError`, nothing is lost yet: call it again."""
        if not self.facts["ended"]:
            self.facts |= facts | {"ended": {"how": how, "at": now()}, "cut_short": how == CUT_SHORT}
            self.event("ended", how=how)
        self._save_all()
        write_json(self.folder / "interview.json", self.facts)
        self._save_all()
        self.abandon()

    def abandon(self) -> None:
        with self._lock:
            self._events.file.close()
            self._turns.file.close()
            if self._running.is_locked:
                self._running.release()
                with suppress(OSError):
                    (self.folder / LOCK_FILE).unlink()

    def _save_all(self) -> None:
        for lines in (self._events, self._turns):
            with self._lock:
                if lines.file.closed:
                    return
                lines.save()
            os.fsync(lines.file.fileno())

    def _append(self, lines: _Lines, *rows: Mapping[str, Any]) -> None:
        with self._reporting(), self._lock:
            if not lines.file.closed:  # A worker that was given up on may report after the end.
                lines.unsaved += "".join(f"{json.dumps(row)}\n" for row in rows).encode()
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


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder / LOCK_FILE, mode=0o600, thread_local=False)


def _for_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
