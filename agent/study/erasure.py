"""Deletes a participant's data: when they withdraw, or when it has been kept long enough."""

import csv
import hashlib
import io
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from agent.records.copies import Kind, copies_of
from agent.records.log import LOCK_FILE, now
from agent.records.reading import read_facts
from agent.records.report import is_report
from agent.records.sheets import write_sheet
from agent.settings.user_files import MAX_JSONL_BYTES, read_text
from agent.study.plan import Status, Study, is_same_secret

CODE_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ0123456789"  # No I, L, O or U, which are misread.
CODE_GROUPS = 4
WITHDRAWN_MARK = "withdrawn"
LONGEST_INTERVIEW = timedelta(days=1)


@dataclass
class Erasure:
    interview: str
    left: list[str] = field(default_factory=list)  # Copies that Harken could not clear.


def code_for(key: str) -> str:
    """The code follows from the page's key, so that a restarted server can show it again without storing it."""
    letters = "".join(
        CODE_LETTERS[byte % len(CODE_LETTERS)] for byte in hashlib.sha256(f"withdrawal {key}".encode()).digest()
    )
    return "-".join(letters[4 * group : 4 * group + 4] for group in range(CODE_GROUPS))


def code_digest(code: str) -> str:
    """Only this is stored. Case, spaces, dashes and look-alike letters do not matter."""
    letters = re.sub(r"[^A-Z0-9]", "", code.upper()).translate(str.maketrans("OIL", "011"))
    return hashlib.sha256(letters.encode()).hexdigest()


def find_by_code(out: Path, code: str) -> Path | None:
    digest = code_digest(code)
    found = (
        folder for folder, facts in live_interviews(out) if is_same_secret(digest, facts.get("withdrawal_sha256", ""))
    )
    return next(found, None)


def find_by_name(out: Path, name: str) -> Path | None:
    """By the interview's id or the participant's."""
    return next(
        (folder for folder, facts in live_interviews(out) if name in (folder.name, facts.get("participant"))), None
    )


def mark_withdrawn(folder: Path) -> None:
    """A server that is holding the interview, or that starts after a crash, sees the mark and finishes the work."""
    with suppress(OSError):  # A full disk must not keep data from being deleted.
        (folder / WITHDRAWN_MARK).touch(0o600)


def is_withdrawn(folder: Path) -> bool:
    return (folder / WITHDRAWN_MARK).exists() or not folder.exists()


def erase(folder: Path, status: Status = "withdrawn") -> Erasure:
    """Expiry spares a summary's counts. The facts go last, so that it can be tried again."""
    erasure, facts = Erasure(folder.name), read_facts(folder)
    if status == "withdrawn":
        mark_withdrawn(folder)
    for kind, path, name in copies_of(folder):
        if path.exists() and (status == "withdrawn" or kind != "summary"):
            try:
                _clear(kind, path, name, facts["interview"])
            except (OSError, ValueError, csv.Error):
                erasure.left.append(str(path))
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name not in ("interview.json", WITHDRAWN_MARK, LOCK_FILE):
            path.unlink()
    if facts.get("participant") and Study.exists(folder.parent):
        Study(folder.parent).mark(facts["participant"], status)
    shutil.rmtree(folder)
    return erasure


def expire(out: Path, retention_days: float, running: Collection[str] = ()) -> list[Erasure]:
    """Each interview is kept no longer than the setting allows, nor than its participant was told."""
    erased = []
    for folder, facts in live_interviews(out):
        limits = [days for days in (retention_days, (facts.get("consent") or {}).get("retention_days")) if days]
        age = datetime.now(UTC) - datetime.fromisoformat(facts.get("started_at") or now())
        is_due = limits and age > timedelta(days=min(limits)) and (facts.get("ended") or age > LONGEST_INTERVIEW)
        if folder.name not in running and (is_due or is_withdrawn(folder)):
            try:
                erased.append(erase(folder, "withdrawn" if is_withdrawn(folder) else "expired"))
            except (OSError, ValueError):
                erased += [Erasure(folder.name, [str(folder)])] * folder.exists()
    return erased


def live_interviews(out: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for folder in sorted(out.glob("*/")):
        try:
            facts = read_facts(folder)
        except ValueError:
            continue
        if facts.get("mode") == "live" and not folder.is_symlink():
            yield folder, facts


def _clear(kind: Kind, path: Path, name: str, logged_as: str) -> None:
    """What is at the path is checked first, as something else may have taken its place. A folder can be renamed."""
    if kind == "replay":
        facts = read_facts(path)
        if facts.get("replay", {}).get("original") and facts.get("interview") == name:
            shutil.rmtree(path)
    elif kind == "features":
        if (path / "index.json").exists():
            shutil.rmtree(path)
    elif kind == "report":
        if is_report(path) and name in path.read_text(encoding="utf-8"):
            path.unlink()
    elif path.name.startswith((f"{name}.", f"{name}_TRANSCRIPT")) and path.name != f"{name}.csv":
        path.unlink()
    elif path.name == "ab_sheet.csv":
        items = {row["item"] for row in _rows(path.with_name("ab_key.csv"), "interview")[1] if row["interview"] == name}
        _drop_rows(path, "item", items.__contains__)
    elif path.name != "ab_key.csv":  # The key holds no words, and explains the gaps in its sheet.
        _drop_rows(path, "interview", {name, logged_as}.__contains__)


def _rows(path: Path, column: str) -> tuple[list[str], list[dict[str, str]]]:
    reader = csv.DictReader(io.StringIO(read_text(path, MAX_JSONL_BYTES), newline=""))
    if column not in (reader.fieldnames or ()):
        raise ValueError(f"{path} is no longer in the form that Harken wrote")
    return list(reader.fieldnames or ()), list(reader)


def _drop_rows(path: Path, column: str, is_theirs: Callable[[str], bool]) -> None:
    header, rows = _rows(path, column)
    if any(None in row for row in rows):
        raise ValueError(f"{path} has cells under no heading")
    kept = [[row[key] for key in header] for row in rows if not is_theirs(row[column])]
    partial = path.with_suffix(".partial")
    try:
        if len(kept) < len(rows):
            write_sheet(partial, header, kept, guard=False)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
