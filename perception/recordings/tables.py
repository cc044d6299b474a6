"""Delimited text as a corpus ships it, or as a spreadsheet saves it again."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

DELIMITERS = "\t,;|"
HEADER_SEARCH_LINES = 30
MAX_COLUMNS = 1000
_NUMBER = re.compile(r'"?\d[\d:.,]*"?')


@dataclass(frozen=True)
class Table:
    name: str
    columns: frozenset[str]
    rows: list[tuple[int, dict[str, str]]]  # Each with its line number.

    def mistake(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}, line {line}: {problem}")


def find_table(
    text: str, name: str, aliases: Mapping[str, Sequence[str]], required: Sequence[str], free_text: str | None = None
) -> Table | None:
    """Columns are found by name, in any order and case. A last column `free_text` may hold bare delimiters."""
    lines = text.split("\n")
    by_alias = {alias: column for column, names in aliases.items() for alias in names}
    for number, line in enumerate(lines[:HEADER_SEARCH_LINES], 1):
        for delimiter in DELIMITERS:
            header = [by_alias.get(_key(cell)) for cell in line.split(delimiter, MAX_COLUMNS)]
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
    return None


def _key(cell: str) -> str:
    return re.sub(r"\([^()]*\)|[\W_]", "", cell[:100].lower())


def _numbers_in(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _records(lines: list[str], delimiter: str, width: int) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may span lines, but a stray quote must not swallow the rows after it."""

    def up_to_the_next_row(first: int, end: int) -> Iterator[str]:
        yield lines[first] + "\n"
        numbers = max(1, _numbers_in(lines[first].split(delimiter, width - 1)))
        for index in range(first + 1, end):
            cells = lines[index].split(delimiter)
            if len(cells) >= width and _numbers_in(cells) >= numbers:
                return
            yield lines[index] + "\n"

    index = tried_until = 0
    while index < len(lines):
        cells, used = lines[index].split(delimiter), 1
        if '"' in lines[index]:
            # No line is searched twice for a closing quote.
            further = up_to_the_next_row(index, len(lines) if index >= tried_until else 0)
            reader = csv.reader(further, delimiter=delimiter, strict=True, skipinitialspace=True)
            try:
                cells, used = next(reader), reader.line_num
            except csv.Error:
                tried_until = max(tried_until, index + reader.line_num - 1)
        if any(cells):
            yield index + 1, cells
        index += used
