"""Finds the interviews under the paths that a user gives."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from perception.recordings.companions import RTTM_SUFFIX, SPEAKERS_FOLDER, FileSet, as_id, group_files
from perception.recordings.containers import ARCHIVE_SUFFIXES, role_of
from perception.recordings.formats.reader import read_transcript_file

SEARCH_DEPTH = 3
OWN_LOG = "turns.jsonl"
TRANSCRIPT_ONLY_SUFFIXES = (".vtt", ".srt", ".eaf", ".textgrid")

NAMED_IN_AN_ERROR = 10
logger = logging.getLogger("harken")


@dataclass(frozen=True)
class Source:
    """One interview: corpus folders and archives of one number, or a user's own files, or a log of Harken's own."""

    id: str
    containers: tuple[Path, ...] = ()
    files: FileSet = field(default_factory=FileSet)
    own_log: Path | None = None
    interviewers: tuple[str, ...] = ()

    @property
    def paths(self) -> list[Path]:
        return [*self.containers, *self.files.paths, *filter(None, [self.own_log])]


def find_sources(paths: Sequence[Path], skip: Path | None = None) -> list[Source]:
    """In order of id, the two releases joined by number. The folder `skip` is not searched."""
    sources: dict[str, Source] = {}
    for path in paths:
        if not path.exists():
            raise ValueError(f"{path} does not exist; check the path")
    found = dict.fromkeys(_find([Path(os.path.abspath(path)) for path in paths], skip.resolve() if skip else None))
    uses = Counter(source.id for source in found)
    for source in found:
        if uses[source.id] > 1 and source.files.paths:  # As with an interview.mp3 in each participant's folder.
            source = replace(source, id=as_id(f"{source.paths[0].parent.name}_{source.id}"))
        known = sources.setdefault(source.id, source)
        if known.containers and source.containers:
            sources[source.id] = Source(source.id, tuple(dict.fromkeys(known.containers + source.containers)))
        elif known != source:
            raise ValueError(f"{known.paths[0]} and {source.paths[0]} would both be called {source.id}; rename one")
    return sorted(sources.values(), key=lambda source: source.id.zfill(12))


def with_options(
    sources: Sequence[Source], transcript: Path | None, rttm: Path | None, interviewers: Sequence[str]
) -> list[Source]:
    if transcript and transcript.suffix.lower() == RTTM_SUFFIX:
        raise ValueError(f"{transcript} holds speaker times and no words; give it with --rttm")
    if transcript and (len(sources) != 1 or not sources[0].files.media):
        raise ValueError("--transcript goes with exactly one audio or video file")
    if rttm and not any(source.files.media for source in sources):
        raise ValueError("--rttm goes with audio or video files")
    for path in filter(None, (transcript, rttm)):
        if not path.is_file():
            raise ValueError(f"{path} does not exist; check the path")
    chosen = []
    for source in sources:
        files = source.files
        if transcript:
            files = replace(files, transcripts=(transcript.absolute(),), must_use_transcript=True, unpaired=())
        if rttm and files.media:
            files = replace(files, rttms=(rttm.absolute(),), must_use_rttm=True)
        chosen.append(replace(source, files=files, interviewers=tuple(interviewers)))
    return chosen


def _find(paths: Sequence[Path], skip: Path | None) -> Iterator[Source]:
    named: dict[Path, list[Path]] = {}
    for path in paths:
        number = _number_of(path)
        if path.is_dir():
            yield from _in_folder(path, skip)
        elif path.name.lower().endswith(ARCHIVE_SUFFIXES):
            if not (number := _corpus_number(path)):
                raise ValueError(f"{path} is not named for one interview, as 300_P.zip is; rename or unpack it")
            yield Source(number, (path,))
        elif number and role_of(path.name, number) in ("audio", "transcript"):
            yield Source(number, (path.parent,))
        elif path.suffix.lower() == RTTM_SUFFIX:
            raise ValueError(f"{path} holds speaker times and no words; give its recording, and this with --rttm")
        else:
            named.setdefault(path.parent, []).append(path)
    for folder, files in named.items():
        yield from (Source(name, files=found) for name, found in group_files(folder, _children(folder), files)[0])


def _in_folder(folder: Path, skip: Path | None) -> list[Source]:
    """A document is an interview if it names speakers or times, or if the folder holds nothing but documents."""
    skipped: list[tuple[Path, str]] = []
    found, sources = list(_search(folder, 0, skip, skipped)), []
    has_recordings = any(source.containers or source.own_log or source.files.media for source in found)
    for source in found:
        if source.files.transcripts and not source.files.media:
            doubts = [(path, _why_no_transcript(path, has_recordings)) for path in source.files.transcripts]
            if all(doubt for _, doubt in doubts):
                skipped += doubts
                continue
        sources.append(source)
    if not sources:
        left = "".join(f". Skipped {path.name}: {reason}" for path, reason in skipped[:NAMED_IN_AN_ERROR])
        raise ValueError(
            f"{folder} holds no interview; give recordings, transcripts, or NNN_P folders or archives{left}"
        )
    for path, reason in skipped:
        logger.warning("Skipped %s: %s", path, reason)
    return sources


def _why_no_transcript(path: Path, needs_structure: bool) -> str:
    if path.suffix.lower() in TRANSCRIPT_ONLY_SUFFIXES:
        return ""  # A fault in it is that interview's outcome.
    try:
        file = read_transcript_file(path, path.name, float("inf"))
    except (ValueError, OSError) as error:
        return str(error)
    if file.has_speakers or file.has_times or (file.cues and not needs_structure):
        return ""
    return "it has no speakers or times; if it is a transcript, give it by name"


def _search(folder: Path, depth: int, skip: Path | None, skipped: list[tuple[Path, str]]) -> Iterator[Source]:
    if (folder / OWN_LOG).is_file():
        yield Source(folder.name, own_log=folder)
        return
    children = _children(folder)
    numbers = {number for child in children if (number := _number_of(child)) and role_of(child.name, number)}
    if own_number := _corpus_number(folder):
        yield from (Source(number, (folder,)) for number in sorted(numbers or {own_number}))
        return
    yield from (Source(number, (folder,)) for number in sorted(numbers))
    files = []
    for child in children:
        if child.resolve() == skip or any(role_of(child.name, number) for number in numbers):
            continue
        if not child.is_dir() and child.name.lower().endswith(ARCHIVE_SUFFIXES) and (number := _corpus_number(child)):
            yield Source(number, (child,))
        elif not child.is_dir() or child.name.lower() == SPEAKERS_FOLDER:
            files.append(child)
        elif depth < SEARCH_DEPTH:
            yield from _search(child, depth + 1, skip, skipped)
        else:
            skipped.append((child, f"it is more than {SEARCH_DEPTH} folders deep"))
    groups, others = group_files(folder, files)
    skipped += [
        (path, "it is not named as a recording or a transcript is; if it is one, give it by name") for path in others
    ]
    yield from (Source(name, files=found) for name, found in groups)


def _children(folder: Path) -> list[Path]:
    """But for what systems and Word hide there."""
    return sorted(child for child in folder.iterdir() if not child.name.startswith((".", "__MACOSX", "~$")))


def _corpus_number(path: Path) -> str | None:
    match = re.match(r"(\d+)_p(?![a-z0-9])", path.name.lower())
    return match[1] if match else None


def _number_of(path: Path) -> str | None:
    match = re.match(r"(\d+)_", path.name)
    return match[1] if match else None
