"""Notes, in a live interview's folder, each copy that Harken makes of it, so that a withdrawal can find them."""

import glob
import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from agent.records.log import SCHEMA, open_private
from agent.records.reading import read_facts

COPIES_FILE = "copies.jsonl"
Kind = Literal["replay", "features", "report", "export", "summary"]  # A summary holds no words.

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
    """Call it before the copy is made. `name` is what the copy calls the interview, if not its source's name."""
    for source in sources:
        if (original := original_of(source)) and original.is_dir():
            path = copy.resolve()
            if path.is_relative_to(original.parent):  # So that the study's folder can be moved.
                path = path.relative_to(original.parent)
            entry = {"schema": SCHEMA, "kind": kind, "path": path.as_posix(), "name": name or source.name}
            try:
                with open_private(original / COPIES_FILE, "a") as file:
                    file.write(f"\n{json.dumps(entry)}")  # On a new line, even after one that a full disk tore.
            except OSError as error:
                logger.warning("A withdrawal will not find %s: %s is not writable (%s)", copy, original, error.strerror)


def copies_of(folder: Path) -> list[tuple[Kind, Path, str]]:
    """Those that were noted, and whatever is in the usual places."""
    run = folder.resolve().parent
    found: list[tuple[Kind, Path, str]] = [("report", run / "report.html", folder.name)]
    patterns = ("turns.csv", "ab_sheet.csv", f"{glob.escape(folder.name)}[._]*")
    found += [("export", path, folder.name) for pattern in patterns for path in (run / "exports").glob(pattern)]
    notes = folder / COPIES_FILE
    for line in notes.read_text(encoding="utf-8", errors="replace").splitlines() if notes.exists() else ():
        with suppress(ValueError, KeyError):
            entry = json.loads(line)
            found.append((entry["kind"], run / entry["path"], entry["name"]))
    return list(dict.fromkeys(found))
