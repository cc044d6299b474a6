"""The project's own model-written examples, and the split that keeps some of them out of training."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

import dialogue

DATA = Path(dialogue.__file__).with_name("data")
CASES = DATA / "cases"
LISTENING = DATA / "listening.jsonl"


class ListeningExample(NamedTuple):
    question: str | None
    text: str
    label: str
    focus: str
    reply: str
    gravity: str | None = None
    death: bool | None = None
    mixed: bool | None = None


def held_out(key: str) -> bool:
    """One in ten, by content, so that an example keeps its side as the files grow."""
    return zlib.crc32(key.encode()) % 10 == 0


def read_listening(path: Path = LISTENING) -> list[ListeningExample]:
    return [ListeningExample(*row) for row in _read(path, ListeningExample._fields)]


def _read(path: Path, fields: tuple[str, ...]) -> list[list]:  # type: ignore[type-arg]
    rows = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if line.strip():
            try:
                row = dict.fromkeys(("question", "gravity", "death", "mixed")) | json.loads(line)
                rows.append([row[field] for field in fields])
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{path}, line {number}: expected a JSON object with {', '.join(fields)}") from error
    return rows
