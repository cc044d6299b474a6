"""Keeps what was heard and seen in a recording, keyed by its content and the settings that shaped it."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from agent.records.log import write_json
from agent.records.media import load_signals
from perception.opportunity.signals import Signals, join
from perception.recordings.transcripts import Utterance
from perception.speech.transcript import Transcript

FORMAT_VERSION = 2


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps([FORMAT_VERSION, *parts], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Turn:
    text: str
    start_s: float
    end_s: float
    signals: Sequence[Signals]
    recognised: tuple[Transcript, ...] = ()


@dataclass(frozen=True)
class Perceived:
    """The signals stay on disk, a file a turn, so that memory does not grow with the interview."""

    folder: Path
    turns: list[Utterance]
    notes: list[str]
    first_number: int = 0  # In the first turn's file name.
    has_usable_face: bool = True  # Not if it was stored for a detector of another kind.

    def signals(self, index: int) -> list[Signals]:
        stored = load_signals(self.folder / f"{self.first_number + index}.npz")
        if self.has_usable_face:
            return stored
        return [replace(part, face=part.face[:, :0], has_face=np.zeros_like(part.has_face)) for part in stored]

    @classmethod
    def load(cls, folder: Path) -> "Perceived | None":
        """None if the entry is absent or not whole."""
        try:
            index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
            if all((folder / name).stat().st_size == size for name, size in index["files"].items()):
                return cls(folder, TypeAdapter(list[Utterance]).validate_python(index["turns"]), index["notes"])
        except (OSError, ValueError, KeyError):
            pass
        return None

    @classmethod
    def store(cls, folder: Path, turns: Iterable[Turn], notes: list[str]) -> "Perceived":
        """`notes` is read once `turns` is exhausted."""
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            partial, spoken = Path(scratch) / "entry", list[Utterance]()
            partial.mkdir(mode=0o700)
            for turn in turns:
                if turn.signals:
                    np.savez(partial / f"{len(spoken)}.npz", **vars(join(turn.signals)))
                spoken.append(Utterance(turn.start_s, turn.end_s, turn.text, turn.recognised))
            files = {path.name: path.stat().st_size for path in partial.iterdir()}
            index = {"format": FORMAT_VERSION, "turns": list(map(asdict, spoken)), "notes": notes, "files": files}
            write_json(partial / "index.json", index)
            if cls.load(folder) is None:  # Another process may have stored the same content meanwhile.
                shutil.rmtree(folder, ignore_errors=True)
                partial.rename(folder)
        return cls(folder, spoken, list(notes))
