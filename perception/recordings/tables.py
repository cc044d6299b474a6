"""Delimited text as a corpus ships it, or as a spreadsheet saves it again."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perception.recordings.decoding import decode_text

DELIMITERS = "\t,;|"
HEADER_SEARCH_LINES = 30


@dataclass(frozen=True)
class Table:
    name: str
    columns: frozenset[str]
    rows: list[tuple[int, dict[str, str]]]  # Each with its line number.

    def mistake(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}, line {line}: {problem}")


def read_table(
    data: bytes, name: str, aliases: Mapping[str, Sequence[str]], required: Sequence[str], free_text: str | None = None
) -> Table:
    """Columns are found by name, in any order and case. A last column `free_text` may hold bare delimiters."""
    lines = decode_text(data, name).split("\n")
    by_alias = {alias: column for column, names in aliases.items() for alias in names}
    for number, line in enumerate(lines[:HEADER_SEARCH_LINES], 1):
        for delimiter in DELIMITERS:
            header = [by_alias.get(_key(cell)) for cell in line.split(delimiter)]
            if set(required) <= set(header):
                named = [column for column in header if column]
                if len(set(named)) < len(named):
                    raise ValueError(f"{name}, line {number}: two columns have the same meaning; remove one")
                table = Table(name, frozenset(named), [])
                for at, cells in _records(lines[number:], delimiter, len(header)):
                    while len(cells) > len(header) and not cells[-1].strip():
                        cells.pop()
                    if len(cells) > len(header):
                        if free_text is None or header[-1] != free_text or delimiter == ",":
                            raise table.mistake(number + at, "it has more cells than the header; quote the text")
                        cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
                    row = dict.fromkeys(named, "") | {k: v.strip() for k, v in zip(header, cells, strict=False) if k}
                    if any(row.values()) and [by_alias.get(_key(cell)) for cell in cells] != header:
                        table.rows.append((number + at, row))
                return table
    wanted = ", ".join(aliases[column][0] for column in required)
    raise ValueError(f"{name} has no header row with the columns {wanted}; add one")


def _key(cell: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", cell.lower())


def _records(lines: list[str], delimiter: str, width: int) -> list[tuple[int, list[str]]]:
    """A quoted cell may span lines, but a stray quote must not swallow the rows after it."""
    records, index = [], 0
    while index < len(lines):
        cells, used = lines[index].split(delimiter), 1
        if '"' in lines[index]:
            for count in range(1, 6):
                further = lines[index + 1 : index + count]
                if any(line.count(delimiter) >= width - 1 and line[:1].isdigit() for line in further):
                    break
                text = io.StringIO("\n".join([lines[index], *further]))
                try:
                    cells = next(csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=True))
                except csv.Error:
                    continue
                used = count
                break
        records.append((index + 1, cells))
        index += used
    return records
