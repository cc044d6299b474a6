"""Real people's words from the public data sets, split so that nobody is on two sides."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agent.lab.data.empathetic_dialogues import read_situations
from agent.lab.data.folder import find_data
from agent.lab.data.switchboard import read_calls

Part = Literal["train", "tune", "test"]
SPOKEN = ("coraal", "annomi", "switchboard")
WRITTEN = ("isear", "happydb", "isarcasm", "empatheticdialogues")


class Account(NamedTuple):
    source: str
    group: str  # The person or conversation; for a lone post, its text.
    text: str
    question: str | None = None
    severity: int | None = None  # On the Columbia scale, as people rated it.

    @property
    def key(self) -> str:
        """Our labels name a text by this, so that the project holds none of it."""
        return key_of(self.text)

    @property
    def part(self) -> Part:
        share = int(key_of(self.group), 16) % 20
        return "test" if share < 5 else "tune" if share < 7 else "train"


def read_accounts(data: Path | None, source: str) -> list[Account]:
    if source == "switchboard":
        archive = find_data(data, "switchboard/conversations.zip")
        cases = archive.parents[1] / "cases/spoken.jsonl"  # The calls that it quotes are for measuring the detector.
        measured = {row["source"].removeprefix("swda:") for row in read_rows(cases)} if cases.exists() else set()
        return [account for account in _switchboard(archive) if account.group not in measured]
    if source == "empatheticdialogues":
        situations = read_situations(find_data(data, "empatheticdialogues/train.csv"))
        return [Account(source, item.text, item.text) for item in situations]
    rows = read_rows(find_data(data, f"people/{source}.jsonl"))
    if source == "coraal":
        return list(_coraal(rows))
    if source == "annomi":
        return list(_annomi(rows))
    return [Account(source, row["text"], row["text"], severity=row.get("severity")) for row in rows]


def _coraal(rows: list[dict[str, Any]]) -> Iterator[Account]:
    for interview, group in groupby(rows, lambda row: row["interview"]):
        turns = [(row["speaker"], " ".join(word for word, *_ in row["words"])) for row in group]
        said = Counter(speaker for speaker, text in turns for _ in text.split())
        asked = Counter(speaker for speaker, text in turns if text.endswith("?"))
        # Not simply whoever says most, as some interviewers do.
        interviewee = max(said, key=lambda speaker: said[speaker] / (1 + asked[speaker]))
        yield from _answers("coraal", person_of(interview), turns, {interviewee})


def person_of(interview: str) -> str:
    """CORAAL numbers the recordings of one person."""
    return re.sub(r"_\d+$", "", interview)


def _annomi(rows: list[dict[str, Any]]) -> Iterator[Account]:
    for name, group in groupby(rows, lambda row: row["conversation"]):
        yield from _answers("annomi", f"annomi {name}", [(row["speaker"], row["text"]) for row in group], {"client"})


def _switchboard(archive: Path) -> Iterator[Account]:
    for call, lines in read_calls(archive):
        runs = groupby(lines, lambda line: line[0])
        turns = [(speaker, " ".join(line[1] for line in run)) for speaker, run in runs]
        yield from _answers("switchboard", call, turns, {speaker for speaker, _ in turns})


def _answers(source: str, group: str, turns: list[tuple[str, str]], speakers: set[str]) -> Iterator[Account]:
    for (_, before), (speaker, text) in zip([("", ""), *turns], turns, strict=False):
        if speaker in speakers:
            yield Account(source, group, text, before if before.rstrip().endswith("?") else None)


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


def key_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
