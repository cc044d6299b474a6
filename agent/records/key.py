"""The de-identification key: a sheet of who said which name, and its placeholder, which the researcher may correct."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.records.log import replace_whole
from agent.records.sheets import DELIMITERS, sheet_text
from agent.settings.user_files import MAX_JSONL_BYTES, read_text
from dialogue.identifiers.kinds import is_everyday_word
from dialogue.identifiers.replacing import Glossary, Term, term_of

KEY_FILE = "deidentification_key.csv"
COLUMNS = ["participant", "text", "kind", "placeholder"]
KEEP = "keep"
Row = dict[str, str]


class Key:
    """A row with no participant holds for everyone, and outranks their own."""

    def __init__(self, path: Path) -> None:
        self.path, self._rows = path, _read(path) if path.exists() else []
        self._saved = [dict(row) for row in self._rows]
        self._known = {(row["participant"].casefold(), term_of(row["text"])) for row in self._rows}
        self._placeholders: dict[Term, str] = {
            term_of(row["text"]): row["placeholder"] for row in self._rows if _replaces(row)
        }
        for row in self._rows:
            row["kind"] = row["kind"] or "other"
            row["placeholder"] = row["placeholder"] or self._placeholder_for(row)

    def add(self, participant: str, text: str, kind: str) -> None:
        """Unless the key already says what to do with it."""
        if not {(participant.casefold(), term_of(text)), ("", term_of(text))} & self._known:
            row = {"participant": participant, "text": " ".join(text.split()), "kind": kind}
            self._rows.append(row | {"placeholder": self._placeholder_for(row)})
            self._known.add((participant.casefold(), term_of(text)))

    def spread(self, said: Iterable[tuple[str, str]]) -> None:
        """A name that is no everyday word is a name in anyone's interview. `said` pairs participants with texts."""
        rows = (row for row in self._rows if _replaces(row) and not is_everyday_word(row["text"]))
        kinds = Glossary((row["text"], row["kind"]) for row in rows)
        for participant, text in said:
            for span, kind in kinds.find(text):
                self.add(participant, span.of(text), kind)

    def placeholders_of(self, participant: str) -> Glossary[str | None]:
        rows = [
            row for who in (participant.casefold(), "") for row in self._rows if row["participant"].casefold() == who
        ]
        whole = [(row["text"], row["placeholder"] if _replaces(row) else None) for row in rows]
        return Glossary([*(part for row in rows if _replaces(row) for part in _parts(row)), *whole])

    def save(self) -> None:
        if self._rows != self._saved or not self.path.exists():
            columns = list(dict.fromkeys([*COLUMNS, *(column for row in self._rows for column in row)]))
            text = sheet_text(columns, ([row.get(column) for column in columns] for row in self._rows))
            replace_whole(self.path, text.encode("utf-8-sig"))

    def _placeholder_for(self, row: Row) -> str:
        """The same words always get the same one, and a first name gets that of the one full name that it begins."""
        term = term_of(row["text"])
        if term not in self._placeholders:
            theirs = (other for other in self._rows if other["participant"] == row["participant"] and _replaces(other))
            people = (other for other in theirs if other["kind"] == row["kind"] == "person")
            same = {other["placeholder"] for other in people if term_of(other["text"])[:1] == term}
            self._placeholders[term] = same.pop() if len(same) == 1 else self._new_placeholder(row["kind"])
        return self._placeholders[term]

    def _new_placeholder(self, kind: str) -> str:
        label = kind.capitalize()
        taken = re.findall(rf"\[{re.escape(label)} (\d+)\]", " ".join(row["placeholder"] for row in self._rows))
        return f"[{label} {max(map(int, taken), default=0) + 1}]"


def _replaces(row: Row) -> bool:
    return row["placeholder"].casefold() not in ("", KEEP)


def _parts(row: Row) -> Iterator[tuple[str, str]]:
    """A surname alone, a cause word, or a line that was cut off may hold only part of an identifier."""
    for word in re.findall(r"[^\W_]{3,}", row["text"]):
        if row["kind"] == "person" or not is_everyday_word(word):
            yield word.capitalize(), row["placeholder"]


def _read(path: Path) -> list[Row]:
    lines = read_text(path, MAX_JSONL_BYTES).split("\n")
    for at, line in enumerate(lines):
        for delimiter in DELIMITERS:
            header = [cell.strip(' "').lower() for cell in line.split(delimiter)]
            if set(COLUMNS) <= set(header):
                reader = csv.reader(io.StringIO("\n".join(lines[at + 1 :])), delimiter=delimiter, strict=True)
                try:
                    return [_row(header, cells) for cells in reader if "".join(cells).strip()]
                except (csv.Error, ValueError) as error:
                    raise ValueError(f"{path}, line {at + 1 + reader.line_num}: {error}; mend that row") from error
    raise ValueError(f"{path} is not a key, as it lacks the columns {', '.join(COLUMNS)}; restore them")


def _row(header: list[str], cells: list[str]) -> Row:
    row = dict.fromkeys(COLUMNS, "") | {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name}
    if "".join(cells[len(header) :]).strip():
        raise ValueError("it has more cells than the header")
    if not term_of(row["text"]):
        raise ValueError("its text has no word")
    return row
