"""Deletes a participant's data: when they withdraw, or when it has been kept long enough."""

import csv
import hashlib
import io
import re
import secrets
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from agent.records.copies import Kind, copies_of
from agent.records.reading import read_facts
from agent.records.report import is_report
from agent.records.sheets import write_sheet
from agent.study.plan import Status, Study, is_same_secret
from agent.user_files import MAX_JSONL_BYTES, read_text

CODE_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ0123456789"  # No I, L, O or U, which are misread.
CODE_GROUPS = 4
LONGEST_INTERVIEW = timedelta(days=1)


@dataclass
class Erasure:
    interview: str
    left: list[str] = field(default_factory=list)  # Copies that Harken could not clear.


def new_code() -> str:
    return "-".join("".join(secrets.choice(CODE_LETTERS) for _ in range(4)) for _ in range(CODE_GROUPS))


def code_digest(code: str) -> str:
    """Only this is stored. Case, spaces, dashes and look-alike letters do not matter."""
    letters = re.sub(r"[^A-Z0-9]", "", code.upper()).translate(str.maketrans("OIL", "011"))
    return hashlib.sha256(letters.encode()).hexdigest()


def find_by_code(out: Path, code: str) -> Path | None:
    digest = code_digest(code)
    found = (folder for folder, facts in _live(out) if is_same_secret(digest, facts.get("withdrawal_sha256", "")))
    return next(found, None)


def find_by_name(out: Path, name: str) -> Path | None:
    """By the interview's id or the participant's."""
    return next((folder for folder, facts in _live(out) if name in (folder.name, facts.get("participant"))), None)


def erase(folder: Path, status: Status = "withdrawn") -> Erasure:
    """Expiry spares exports and reports, which are the study's results. Facts go last, so that it can be retried."""
    erasure, participant = Erasure(folder.name), read_facts(folder).get("participant")
    for kind, path, name in copies_of(folder):
        if path.exists() and (status == "withdrawn" or kind in ("replay", "features")):
            try:
                _clear(kind, path, name)
            except (OSError, ValueError, csv.Error):
                erasure.left.append(str(path))
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != "interview.json":
            path.unlink()
    if participant and Study.exists(folder.parent):
        Study(folder.parent).mark(participant, status)
    shutil.rmtree(folder)
    return erasure


def expire(out: Path, retention_days: float, running: Collection[str] = ()) -> list[Erasure]:
    """Each interview is kept no longer than the setting allows, nor than its participant was told."""
    erased = []
    for folder, facts in _live(out):
        limits = [days for days in (retention_days, (facts.get("consent") or {}).get("retention_days")) if days]
        age = datetime.now(UTC) - datetime.fromisoformat(facts["started_at"])
        is_over = folder.name not in running and (facts.get("ended") or age > LONGEST_INTERVIEW)
        if limits and is_over and age > timedelta(days=min(limits)):
            erased.append(erase(folder, "expired"))
    return erased


def _live(out: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in sorted(out.glob("*/interview.json")):
        try:
            facts = read_facts(path.parent)
        except ValueError:
            continue
        if facts.get("mode") == "live" and not path.parent.is_symlink():
            yield path.parent, facts


def _clear(kind: Kind, path: Path, name: str) -> None:
    """What is at the path is checked first, as something else may have taken its place."""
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
    elif path.name.startswith(name):
        path.unlink()
    elif path.name == "ab_sheet.csv":
        items = {row["item"] for row in _rows(path.with_name("ab_key.csv"), "interview")[1] if row["interview"] == name}
        _drop_rows(path, "item", items.__contains__)
    elif path.name != "ab_key.csv":  # The key holds no words, and explains the gaps in its sheet.
        _drop_rows(path, "interview", name.__eq__)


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
    write_sheet(partial, header, kept, guard=False)
    partial.replace(path)
