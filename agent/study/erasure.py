"""Deletes a participant's data: when they withdraw, or when it has been kept long enough."""

import hashlib
import json
import os
import re
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from agent.records.clearing import FAILURES, Subject, clear, empty_folder, remove_folder
from agent.records.copies import COPIES_FILE, Copy, copies_of, withdrawal_lock
from agent.records.log import SCHEMA, WITHDRAWN_MARK, is_running, is_withdrawn, now, write_json
from agent.records.reading import find_interview, live_interviews, read_facts
from agent.study.plan import Status, Study, is_same_secret

CODE_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ0123456789"  # No I, L, O or U, which are misread.
CODE_GROUPS = 4
UNFINISHED = "unfinished_withdrawals"
_KEPT_TO_THE_END = (COPIES_FILE, "interview.json", WITHDRAWN_MARK)
SERVER_WAIT_S = 10.0
LONGEST_INTERVIEW = timedelta(days=1)


@dataclass
class Erasure:
    interview: str
    left: list[str] = field(default_factory=list)  # Copies that Harken could not clear.

    @classmethod
    def of(cls, interview: str, left: list[Copy]) -> "Erasure":
        return cls(interview, list(dict.fromkeys(str(copy.path) for copy in left)))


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


def mark_withdrawn(folder: Path) -> None:
    """A server that is holding the interview, or that starts after a crash, sees the mark and finishes the work."""
    with suppress(OSError):  # A full disk must not keep data from being deleted.
        (folder / WITHDRAWN_MARK).touch(0o600)


def withdraw(out: Path, code_or_id: str) -> Erasure:
    """Or finishes one that left a copy behind."""
    if folder := find_interview(out, code_or_id) or find_by_code(out, code_or_id):
        return erase(folder)
    if note := _find_unfinished(out, code_or_id):
        return _finish(out, note.stem)
    raise ValueError(f"no interview in {out} has that code or id; check both, or its data may be deleted already")


def erase(folder: Path, status: Status = "withdrawn") -> Erasure:
    """Expiry spares a summary's counts. It can be cut short at any point, and done again."""
    if status == "withdrawn":
        mark_withdrawn(folder)
        _let_its_server_stop(folder)
    with withdrawal_lock(folder.parent):
        if not folder.exists():  # Another process was quicker.
            return _retry(folder.parent, folder.name)
        facts: dict[str, Any] = {}
        with suppress(ValueError):  # An earlier try may have got that far.
            facts = read_facts(folder)
        empty_folder(folder, keep=_KEPT_TO_THE_END)  # First, as on a full disk it makes room for the rest.
        subject = Subject(facts.get("interview", folder.name), facts.get("participant"))
        copies = [copy for copy in copies_of(folder) if status == "withdrawn" or copy.kind != "summary"]
        if subject.participant and Study.exists(folder.parent):
            completed = (facts.get("ended") or {}).get("how") == "completed"
            Study(folder.parent).mark(subject.participant, status, completed)
        if left := _clear_all(copies, subject):
            _note_unfinished(folder, facts, subject, left)
        remove_folder(folder, last=_KEPT_TO_THE_END)
    return Erasure.of(folder.name, left)


def expire(out: Path, retention_days: float, running: Collection[str] = ()) -> list[Erasure]:
    """Each interview is kept no longer than the setting allows, nor than its participant was told.

    Withdrawals that were cut short, or that left a copy, are finished too.
    """
    erased = [_finish(out, note.stem) for note in sorted((out / UNFINISHED).glob("*.json"))]
    due = {mark.parent for mark in out.glob(f"*/{WITHDRAWN_MARK}") if _is_half_deleted(mark.parent)}
    for folder, facts in live_interviews(out):
        limits = [days for days in (retention_days, (facts.get("consent") or {}).get("retention_days")) if days]
        age = datetime.now(UTC) - datetime.fromisoformat(facts.get("started_at") or now())
        is_old = limits and age > timedelta(days=min(limits)) and (facts.get("ended") or age > LONGEST_INTERVIEW)
        if is_old or is_withdrawn(folder):
            due.add(folder)
    for folder in sorted(folder for folder in due if folder.name not in running):
        try:
            erased.append(erase(folder, "withdrawn" if is_withdrawn(folder) else "expired"))
        except (OSError, ValueError):
            erased += [Erasure(folder.name, [str(folder)])] * folder.exists()
    return erased


def _is_half_deleted(folder: Path) -> bool:
    return {path.name for path in folder.glob("*")} <= set(_KEPT_TO_THE_END)


def _let_its_server_stop(folder: Path) -> None:
    """Or it could write a file into the folder as that is being deleted."""
    deadline_s = time.monotonic() + SERVER_WAIT_S
    while is_running(folder) and time.monotonic() < deadline_s:
        time.sleep(0.1)


def _clear_all(copies: list[Copy], subject: Subject) -> list[Copy]:
    """Returns those that are left."""
    left = []
    for copy in copies:
        try:
            clear(copy, subject)
        except FAILURES:
            left.append(copy)
    return left


def _note_unfinished(folder: Path, facts: dict[str, Any], subject: Subject, left: list[Copy]) -> None:
    """The interview goes at once. Only the places of its copies stay, and the hashes of what finds it."""
    run, ids = folder.resolve().parent, (folder.name, subject.participant, facts.get("external_id"))
    copies = [
        copy._replace(path=copy.path.relative_to(run)) if copy.path.is_relative_to(run) else copy for copy in left
    ]
    note = {
        "schema": SCHEMA,
        "subject": vars(subject),
        "found_by": [facts.get("withdrawal_sha256"), *(_id_digest(name) for name in ids if name)],
        "copies": [(kind, path.as_posix(), name) for kind, path, name in copies],
    }
    with suppress(OSError):  # A full disk must not keep data from being deleted.
        (run / UNFINISHED).mkdir(mode=0o700, exist_ok=True)
        write_json(run / UNFINISHED / f"{folder.name}.json", note)


def _id_digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name.strip().casefold())).hexdigest()


def _find_unfinished(out: Path, code_or_id: str) -> Path | None:
    wanted = {code_digest(code_or_id), _id_digest(code_or_id)}
    notes = sorted((out / UNFINISHED).glob("*.json"))
    return next((note for note in notes if wanted & set(json.loads(note.read_bytes())["found_by"])), None)


def _finish(out: Path, name: str) -> Erasure:
    with withdrawal_lock(out):
        return _retry(out, name)


def _retry(out: Path, name: str) -> Erasure:
    path = out / UNFINISHED / f"{name}.json"
    if not path.exists():
        return Erasure(name)
    note = json.loads(path.read_bytes())
    copies = [Copy(kind, out.resolve() / place, called) for kind, place, called in note["copies"]]
    if not (left := _clear_all(copies, Subject(**note["subject"]))):
        path.unlink()
    return Erasure.of(name, left)
