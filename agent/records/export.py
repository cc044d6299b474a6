"""`harken export`: chooses the writer, and never replaces a file."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.records.codebook import is_codebook, write_codebook
from agent.records.copies import Kind, holding_off_withdrawals, note_copy
from agent.records.deidentifying import FindNames, deidentify, find_identifiers
from agent.records.key import Key
from agent.records.log import PARTIAL_PREFIX, is_withdrawn
from agent.records.participants import write_participants
from agent.records.qdpx import write_project
from agent.records.reading import LoggedInterview, read_run
from agent.records.sheets import write_ratings, write_transcript, write_turns
from agent.records.tiers import write_elan, write_praat
from agent.records.transcripts import write_text, write_word
from agent.study.plan import Study

_BY_INTERVIEW = {
    "transcript": ("_TRANSCRIPT.csv", write_transcript),
    "elan": (".eaf", write_elan),
    "praat": (".TextGrid", write_praat),
}
_BY_PARTICIPANT = {"txt": (".txt", write_text), "docx": (".docx", write_word)}
_WHOLE: dict[str, tuple[str, Kind]] = {
    "csv": ("turns.csv", "export"),
    "participants": ("participants.csv", "summary"),
    "qdpx": ("interviews.qdpx", "project"),
}
FORMATS = (*_WHOLE, *_BY_PARTICIPANT, *_BY_INTERVIEW, "ab")

logger = logging.getLogger("harken")


@dataclass(frozen=True)
class Deidentification:
    key: Path
    load_finder: Callable[[], FindNames]


@dataclass(frozen=True)
class _Output:
    name: str
    kind: Kind
    holds: Sequence[LoggedInterview]
    table: str | None = None  # Its part of the codebook.


def export(
    run: Path, folder: Path, kind: str, compare: Path | None, seed: int, hiding: Deidentification | None = None
) -> list[Path]:
    """Returns the data's files. Each table's codebook is put beside it."""
    if kind not in FORMATS:
        raise ValueError(f"there is no format called {kind}; choose one of {', '.join(FORMATS)}")
    if compare and kind != "ab":
        raise ValueError("--compare goes with --format ab")
    study = Study(run) if Study.exists(run) else None
    nobody_left = (
        kind == "participants" and study and all(is_withdrawn(log.parent) for log in run.glob("*/turns.jsonl"))
    )
    interviews, others = [] if nobody_left else read_run(run), read_run(compare) if compare else []
    # A name with the file's own ending is taken for the file itself, as anyone who types one means it.
    own_name = folder.name if kind in _WHOLE and folder.suffix.lower() == Path(_WHOLE[kind][0]).suffix else None
    folder, plan = folder.parent if own_name else folder, partial(_outputs, kind, own_name)
    _check_room(folder, plan(interviews))
    if hiding:
        _check_apart(hiding.key, folder)
        found = [find_identifiers(each, hiding.load_finder()) for each in (interviews, others)]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        holding_off_withdrawals([*interviews, *others]) as is_kept,
        TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder) as name,
    ):
        interviews, others, scratch = list(filter(is_kept, interviews)), list(filter(is_kept, others)), Path(name)
        if hiding:
            key = Key(hiding.key)
            others, interviews = deidentify(others, found[1], key), deidentify(interviews, found[0], key)
            note_copy([item.folder for item in (*interviews, *others)], "key", key.path)
            key.save()
            logger.info("Read the export before you share it, and add what was missed to the key, %s", key.path)
        note_copy([interview.folder for interview in interviews], "export", scratch)
        outputs = plan(interviews)
        if kind == "ab":
            sheet, sides = (scratch / output.name for output in outputs)
            write_ratings(interviews, others if compare else None, sheet, sides, seed)
        else:
            for output in outputs:
                _write(kind, output.holds, study, scratch / output.name)
        _check_room(folder, outputs)
        for output in outputs:
            (scratch / output.name).chmod(0o600)
            note_copy([interview.folder for interview in output.holds], output.kind, folder / output.name)
        _write_codebooks(outputs, interviews, scratch, folder)
        return sorted((scratch / output.name).replace(folder / output.name) for output in outputs)


def _outputs(kind: str, own_name: str | None, interviews: Sequence[LoggedInterview]) -> list[_Output]:
    if kind == "ab":
        return [_Output(f"{table}.csv", "export", interviews, table) for table in ("ab_sheet", "ab_key")]
    if kind in _WHOLE:
        name, copy = _WHOLE[kind]
        return [_Output(own_name or name, copy, interviews, None if kind == "qdpx" else Path(name).stem)]
    if kind in _BY_INTERVIEW:
        table = kind if kind == "transcript" else None
        return [_Output(item.id + _BY_INTERVIEW[kind][0], "export", [item], table) for item in interviews]
    stems = [re.sub(r"[^\w.@ -]", "_", item.participant).lstrip(".") for item in interviews]
    uses = Counter(stem.casefold() for stem in stems)
    return [
        _Output(stem + f"_{item.id}" * (uses[stem.casefold()] > 1) + _BY_PARTICIPANT[kind][0], "transcript", [item])
        for stem, item in zip(stems, interviews, strict=True)
    ]


def _write(kind: str, interviews: Sequence[LoggedInterview], study: Study | None, path: Path) -> None:
    if kind == "csv":
        write_turns(interviews, path)
    elif kind == "participants":
        write_participants(interviews, study, path)
    elif kind == "qdpx":
        write_project(interviews, path)
    else:
        (_BY_INTERVIEW | _BY_PARTICIPANT)[kind][1](interviews[0], path)


def _write_codebooks(
    outputs: list[_Output], interviews: Sequence[LoggedInterview], scratch: Path, folder: Path
) -> None:
    for path, output in {_codebook_of(folder, output): output for output in outputs if output.table}.items():
        with (scratch / output.name).open(encoding="utf-8-sig", newline="") as file:
            columns = next(csv.reader(file, delimiter="\t" if output.table == "transcript" else ","))
        write_codebook(str(output.table), columns, interviews, path)
        logger.info("Its columns are explained in %s", path)


def _codebook_of(folder: Path, output: _Output) -> Path:
    return folder / ("codebook.csv" if output.table == "transcript" else f"{Path(output.name).stem}_codebook.csv")


def _check_room(folder: Path, outputs: list[_Output]) -> None:
    """A file may hold someone's ratings or annotations by now."""
    codebooks = {_codebook_of(folder, output) for output in outputs if output.table}
    for path in [*(folder / output.name for output in outputs), *codebooks]:
        if path.exists() and not (path in codebooks and is_codebook(path)):
            raise ValueError(f"{path} already exists; remove it or choose another --out")


def _check_apart(key: Path, folder: Path) -> None:
    if key.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"the key {key} would be shared with the export in {folder}; choose another --out or --key")
    Key(key)  # A mistake in it is named before the model's long work.
