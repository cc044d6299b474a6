"""Answers with what they call for: real ones, labelled by reference, and the project's own."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from agent.lab.data.examples import DATA, held_out, read_listening
from agent.lab.data.folder import has_data
from agent.lab.data.people import Account, key_of, read_accounts
from dialogue.text.words import spoken_words

LABELS, SENTENCES = DATA / "empathy_labels.csv", DATA / "sentences.csv"


@dataclass(frozen=True)
class LabelledAnswer:
    """None stands for what was not labelled."""

    question: str | None
    text: str
    label: str
    focus: range = range(0)  # Among its spoken words.
    gravity: str | None = None
    death: bool | None = None
    mixed: bool | None = None
    reflections: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    source: str = "listening"
    is_held_out: bool = False  # For tuning. The test part of the real words has no labels.


def by_reference(data: Path | None, labels: Path) -> Iterator[tuple[Account, dict[str, str]]]:
    """Each row with the account that it names. Nothing without the public data."""
    if not has_data(data):
        return
    with labels.open(encoding="utf-8", newline="") as file:
        for source, rows in groupby(sorted(csv.DictReader(file), key=itemgetter("source")), itemgetter("source")):
            accounts = {account.key: account for account in read_accounts(data, source) if account.part != "test"}
            yield from ((accounts[row["key"]], row) for row in rows if row["key"] in accounts)


def real_answers(data: Path | None) -> list[LabelledAnswer]:
    return [
        LabelledAnswer(
            account.question,
            account.text,
            row["label"],
            range(int(row["start"] or 0), int(row["end"] or 0)),
            row["gravity"] or None,
            bool(row["death"]),
            bool(row["mixed"]),
            _sentences()[account.key, row["label"]],
            _sentences()[account.key, "probe"],
            account.source,
            account.part == "tune",
        )
        for account, row in by_reference(data, LABELS)
    ]


def written_answers() -> list[LabelledAnswer]:
    return [
        LabelledAnswer(
            item.question,
            item.text,
            item.label,
            find_words(item.focus, item.text),
            item.gravity,
            item.death,
            item.mixed,
            _sentences()[key_of(item.text), item.label],
            _sentences()[key_of(item.text), "probe"],
            is_held_out=held_out(item.text),
        )
        for item in read_listening()
    ]


@cache
def _sentences() -> defaultdict[tuple[str, str], tuple[str, ...]]:
    """By the answer's key and their kind."""
    found = defaultdict[tuple[str, str], tuple[str, ...]](tuple)
    with SENTENCES.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            found[row["key"], row["kind"]] += (row["sentence"],)
    return found


def find_words(part: str, text: str) -> range:
    words, wanted = spoken_words(text), spoken_words(part)
    starts = (at for at in range(len(words)) if words[at : at + len(wanted)] == wanted)
    return next((range(at, at + len(wanted)) for at in starts), range(0))


def is_among(text: str, share: float) -> bool:
    """Picks `share` of all texts, by content."""
    return zlib.crc32(text.encode()[::-1]) % 1000 < 1000 * share
