"""Finds the interviews under the paths that a user gives."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perception.recordings.containers import ARCHIVE_SUFFIXES, role_of

MEDIA_SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".m4a", ".aac", ".ogg", ".opus", ".wma", ".aif", ".aiff"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv"),
    *(".amr", ".caf", ".au", ".mka", ".3gp", ".flv", ".mts", ".m2ts", ".ogv", ".mxf"),
)
TRANSCRIPT_SUFFIXES = (".csv", ".tsv", ".txt")
SEARCH_DEPTH = 3
OWN_LOG = "turns.jsonl"


@dataclass(frozen=True)
class Source:
    """One interview: corpus folders and archives of one number, or a media file, or a log of Harken's own."""

    id: str
    containers: tuple[Path, ...] = ()
    media: Path | None = None
    transcript: Path | None = None
    own_log: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [*self.containers, *filter(None, (self.media, self.transcript, self.own_log))]


def find_sources(paths: Sequence[Path], skip: Path | None = None) -> list[Source]:
    """In order of id, the two releases joined by number. The folder `skip` is not searched."""
    sources: dict[str, Source] = {}
    for path in paths:
        if not path.exists():
            raise ValueError(f"{path} does not exist; check the path")
        found = list(_search(Path(os.path.abspath(path)), 0, skip.resolve() if skip else None))
        if not found:
            raise ValueError(f"{path} holds no interview; give NNN_P folders or archives, or audio or video files")
        for source in found:
            known = sources.setdefault(source.id, source)
            if known.containers and source.containers:
                sources[source.id] = Source(source.id, tuple(dict.fromkeys(known.containers + source.containers)))
            elif known != source:
                raise ValueError(f"{known.paths[0]} and {source.paths[0]} would both be called {source.id}; rename one")
    return sorted(sources.values(), key=lambda source: source.id.zfill(12))


def with_transcript(sources: Sequence[Source], transcript: Path) -> Source:
    if len(sources) != 1 or not sources[0].media:
        raise ValueError("--transcript goes with exactly one audio or video file")
    if not transcript.is_file():
        raise ValueError(f"{transcript} does not exist; check the path")
    return replace(sources[0], transcript=transcript.absolute())


def _search(path: Path, depth: int, skip: Path | None) -> Iterator[Source]:
    name = path.name.lower()
    numbered = re.match(r"(\d+)_p(?![a-z0-9])", name)
    if not path.is_dir():
        if name.endswith(ARCHIVE_SUFFIXES) and numbered:
            yield Source(numbered[1], (path,))
        elif depth == 0 and (number := _number_of(path)) and role_of(name, number) in ("audio", "transcript"):
            yield Source(number, (path.parent,))
        elif depth == 0 and name.endswith(ARCHIVE_SUFFIXES):
            raise ValueError(f"{path} is not named for one interview, as 300_P.zip is; rename or unpack it")
        elif path.suffix.lower() in MEDIA_SUFFIXES or depth == 0:
            beside = (path.with_suffix(case) for suffix in TRANSCRIPT_SUFFIXES for case in (suffix, suffix.upper()))
            transcript = next((file for file in beside if file.is_file() and file != path), None)
            yield Source(re.sub(r"[^\w.-]+", "_", path.stem).strip(".") or "recording", (), path, transcript)
    elif (path / OWN_LOG).is_file():
        yield Source(path.name, own_log=path)
    else:
        children = sorted(child for child in path.iterdir() if not child.name.startswith((".", "__MACOSX")))
        numbers = {number for child in children if (number := _number_of(child)) and role_of(child.name, number)}
        if numbered and not numbers:
            yield Source(numbered[1], (path,))
            return
        yield from (Source(number, (path,)) for number in sorted(numbers))
        for child in children if depth < SEARCH_DEPTH and not numbered else ():
            taken = any(role_of(child.name, number) for number in numbers)
            if not taken and child.resolve() != skip:
                yield from _search(child, depth + 1, skip)


def _number_of(path: Path) -> str | None:
    match = re.match(r"(\d+)_", path.name)
    return match[1] if match else None
