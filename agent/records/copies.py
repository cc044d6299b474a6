"""Notes, in a live interview's folder, each copy that Harken makes of it, so that a withdrawal can find them."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from agent.records.log import SCHEMA, open_private
from agent.records.reading import read_facts, read_lines

COPIES_FILE = "copies.jsonl"
Kind = Literal["replay", "features", "report", "export"]

logger = logging.getLogger("harken")


def original_of(path: Path) -> Path | None:
    """The live interview that this log, replay or recording came from, if it came from one."""
    folder = path if path.is_dir() else path.parent
    try:
        facts = read_facts(folder)
    except ValueError:
        return None
    if facts.get("mode") == "live":
        return folder.resolve()
    original = facts.get("replay", {}).get("original")
    return Path(original) if original else None


def note_copy(sources: Iterable[Path], kind: Kind, copy: Path, name: str | None = None) -> None:
    """`name` is what the copy calls the interview, if not the name of its source."""
    for source in sources:
        if (original := original_of(source)) and original.is_dir():
            entry = {"schema": SCHEMA, "kind": kind, "path": str(copy.resolve()), "name": name or source.name}
            try:
                with open_private(original / COPIES_FILE, "a") as file:
                    file.write(json.dumps(entry) + "\n")
            except OSError as error:
                logger.warning("A withdrawal will not find %s: %s is not writable (%s)", copy, original, error.strerror)


def copies_of(folder: Path) -> list[tuple[Kind, Path, str]]:
    entries = read_lines(folder / COPIES_FILE) if (folder / COPIES_FILE).exists() else []
    return list(dict.fromkeys((entry["kind"], Path(entry["path"]), entry["name"]) for _, entry in entries))
