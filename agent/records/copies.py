"""Notes, in a live interview's folder, each copy that Harken makes of it, so that a withdrawal can find them."""

import glob
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock

from agent.records.log import SCHEMA, is_withdrawn, open_private
from agent.records.reading import LoggedInterview, read_facts

COPIES_FILE = "copies.jsonl"
WITHDRAWAL_LOCK = ".withdrawal.lock"
Kind = Literal["replay", "features", "report", "export", "transcript", "project", "key", "summary"]

logger = logging.getLogger("harken")


class Copy(NamedTuple):
    kind: Kind
    path: Path
    name: str  # What it calls the interview.


def withdrawal_lock(run: Path) -> FileLock:
    """Held, by one process at a time, while copies of the interviews in `run` are written or cleared."""
    return FileLock(run / WITHDRAWAL_LOCK, mode=0o600)


@contextmanager
def holding_off_withdrawals(interviews: Sequence[LoggedInterview]) -> Iterator[Callable[[LoggedInterview], bool]]:
    """Gives a test of whether an interview may still be copied, as someone may have withdrawn since it was read."""
    originals = {item.folder: found for item in interviews if (found := original_of(item.folder)) and found.is_dir()}
    with ExitStack() as locks:
        for run in sorted({found.parent for found in originals.values()}):
            with suppress(OSError):  # Where nothing can be written, nothing can be withdrawn either.
                locks.enter_context(withdrawal_lock(run))
        yield lambda item: not any(map(is_withdrawn, (item.folder, originals.get(item.folder, item.folder))))


def original_of(path: Path) -> Path | None:
    """The live interview that this log, replay or recording came from, if it came from one."""
    folder = path if path.is_dir() else path.parent
    try:
        facts = read_facts(folder)
    except (FileNotFoundError, ValueError):
        return None
    if facts.get("mode") == "live":
        return folder.resolve()
    original = facts.get("replay", {}).get("original")
    return Path(original) if original else None


def note_copy(sources: Iterable[Path], kind: Kind, copy: Path, name: str | None = None) -> None:
    """Call it before the copy is made. `name` is what the copy calls the interview, if not its source's name."""
    for source in sources:
        if (original := original_of(source)) and original.is_dir():
            if is_withdrawn(original):
                raise ValueError(f"the participant of {original.name} has withdrawn; run the command again")
            path = copy.resolve()
            if path.is_relative_to(original.parent):  # So that the study's folder can be moved.
                path = path.relative_to(original.parent)
            entry = {"schema": SCHEMA, "kind": kind, "path": path.as_posix(), "name": name or source.name}
            try:
                with open_private(original / COPIES_FILE, "a") as file:
                    file.write(f"\n{json.dumps(entry)}")  # On a new line, even after one that a full disk tore.
            except OSError as error:
                logger.warning("A withdrawal will not find %s: %s is not writable (%s)", copy, original, error.strerror)


def copies_of(folder: Path) -> list[Copy]:
    """Those that were noted, and whatever is in the usual places."""
    run = folder.resolve().parent
    found = [Copy("report", run / "report.html", folder.name)]
    found.append(Copy("summary", run / "exports/participants.csv", folder.name))
    patterns = ("turns.csv", "ab_sheet.csv", f"{glob.escape(folder.name)}[._]*")
    found += [Copy("export", path, folder.name) for pattern in patterns for path in (run / "exports").glob(pattern)]
    notes = folder / COPIES_FILE
    for line in notes.read_text(encoding="utf-8", errors="replace").splitlines() if notes.exists() else ():
        with suppress(ValueError, KeyError):
            entry = json.loads(line)
            found.append(Copy(entry["kind"], run / entry["path"], entry["name"]))
    return list(dict.fromkeys(found))
