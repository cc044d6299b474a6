"""Takes one interview out of one copy. What is at the path is checked first, as another file may have its place."""

import codecs
import csv
import io
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from agent.records.copies import Copy
from agent.records.log import PARTIAL_PREFIX, replace_whole
from agent.records.qdpx import remove_from_project
from agent.records.reading import LIVE_NAME, read_facts
from agent.records.report import is_report
from agent.records.sheets import DELIMITERS

FAILURES = (OSError, ValueError, csv.Error, BadZipFile, ParseError)
Row = dict[str, str]


@dataclass(frozen=True)
class Subject:
    """Whose data it is."""

    logged_as: str  # The interview's id, even if its folder was renamed.
    participant: str | None


def clear(copy: Copy, subject: Subject) -> None:
    """Raises one of `FAILURES` if their data may still be there."""
    kind, path, name = copy
    for partial in path.parent.glob(f"{PARTIAL_PREFIX}*/"):  # Left by an export that was killed.
        shutil.rmtree(partial)
    if not path.exists():
        return
    names = {name, subject.logged_as}
    if kind == "replay":
        _clear_replay(path, name)
    elif kind == "features":
        if (path / "index.json").exists():
            remove_folder(path, last=("index.json",))
    elif kind == "report":
        if is_report(path) and name.encode() in path.read_bytes():
            path.unlink()
    elif kind == "transcript":
        named = _interviews_named_in(path)
        if not named or named & names:
            path.unlink()
    elif kind == "project":
        remove_from_project(path, name)
    elif kind == "key":
        _rewrite(path, "participant", {*names, subject.participant or name})
    elif kind == "summary":
        _rewrite(path, "interview", names, lambda row: _dropout(row, names))
    elif path.name.startswith((f"{name}.", f"{name}_TRANSCRIPT")) and path.name != f"{name}.csv":
        path.unlink()
    elif path.name == "ab_sheet.csv":
        key = _Sheet(path.with_name("ab_key.csv"), "interview")
        _rewrite(path, "item", {row.get("item", "") for row, _ in key.rows if row.get("interview") == name})
    elif path.name != "ab_key.csv":  # The key holds no words, and explains the gaps in its sheet.
        _rewrite(path, "interview", names)


def empty_folder(folder: Path, keep: tuple[str, ...]) -> None:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name not in keep:
            path.unlink(missing_ok=True)


def remove_folder(folder: Path, last: tuple[str, ...]) -> None:
    """The files that say what the folder is go last and in order, so that it can be tried again."""
    empty_folder(folder, keep=last)
    for name in last:
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder)


def _clear_replay(folder: Path, name: str) -> None:
    if not any(folder.iterdir()):
        return folder.rmdir()
    if (facts := read_facts(folder)).get("is_damaged"):
        raise ValueError(f"{folder} no longer says what it is a replay of")
    if facts.get("replay", {}).get("original") and facts.get("interview") == name:
        remove_folder(folder, last=("interview.json",))


def _interviews_named_in(transcript: Path) -> set[str]:
    """Every study has a P001."""
    if not is_zipfile(transcript):
        return set(LIVE_NAME.findall(transcript.read_text(encoding="utf-8", errors="replace").partition("\n")[0]))
    with ZipFile(transcript) as document:
        properties = (document.read(name) for name in document.namelist() if name == "docProps/core.xml")
        return set(LIVE_NAME.findall(b"".join(properties).decode(errors="replace")))


def _dropout(row: Row, names: set[str]) -> Row:
    kept = {column: row.get(column, "") for column in ("schema", "participant", "condition")}
    return {column: cell for column, cell in kept.items() if cell not in names} | {"status": "withdrawn"}


class _Sheet:
    """Each row with its own text, so that the others stay byte for byte as their spreadsheet saved them."""

    def __init__(self, path: Path, column: str) -> None:
        data = path.read_bytes()
        marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
        self.encoding = marks.get(data[:2], "utf-8")
        self._text = data.decode(self.encoding, "surrogateescape")
        for self._delimiter in DELIMITERS:
            self.head, records = "", self._records()
            for cells, text in records:
                self._header, self.head = [cell.lower() for cell in cells], self.head + text
                if column in self._header:
                    self.rows = [(dict(zip(self._header, cells, strict=False)), text) for cells, text in records]
                    return
        raise ValueError(f"{path} no longer has the column {column}")

    def text_of(self, row: Row) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter).writerow(row.get(column) for column in self._header)
        return line.getvalue()

    def _records(self) -> Iterator[tuple[list[str], str]]:
        lines, done = io.StringIO(self._text, newline="").readlines(), 0
        reader = csv.reader((line.removeprefix("\ufeff") for line in lines), delimiter=self._delimiter)
        for cells in reader:
            yield [cell.strip() for cell in cells], "".join(lines[done : reader.line_num])
            done = reader.line_num


def _rewrite(path: Path, column: str, theirs: set[str], stand_in: Callable[[Row], Row] | None = None) -> None:
    """Drops their rows, or replaces each with its `stand_in`."""
    sheet = _Sheet(path, column)
    content, has_changed, folded = sheet.head, False, {name.casefold() for name in theirs}
    for row, text in sheet.rows:
        if row.get(column, "").casefold() in folded:
            text, has_changed = sheet.text_of(stand_in(row)) if stand_in else "", True
        content += text
    if has_changed:
        replace_whole(path.resolve(), content.encode(sheet.encoding, "surrogateescape"))
    if theirs & set(LIVE_NAME.findall(content)):
        raise ValueError(f"{path} names the interview outside its column")
