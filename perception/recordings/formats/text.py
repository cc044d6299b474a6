"""Transcripts laid out for reading: under `Name  0:04` headings, as `Name: text` lines, or as bare words."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from perception.recordings.cues import CLOCK, SENTENCE_BREAK, Cue, clock_seconds, looks_like_a_name, split_off_names

PASSAGE_CHARACTERS = 500  # About half a minute of speech.

_START = rf"[\[(]?(?P<start>{CLOCK})(?: *(?:-->|-|–) *(?P<end>{CLOCK}))?[\])]?"
_NAME = r"(?P<name>[^\s:][^:\t]{0,79}?)"
# The lines that begin a cue, surest first.
_WIDE_HEADING = re.compile(rf"{_NAME}(?: {{2,20}}| ?\t){_START}:?(?:(?: {{2}}|\t)(?P<text>.*))?")
_ZOOM_CAPTION = re.compile(rf"\[{_NAME}\] \d\d?:\d\d:\d\d")
_BRACKETED = re.compile(rf"{_NAME}:? (?=[\[(]){_START}:?(?: (?P<text>.*))?")
_TIME_FIRST = re.compile(rf"{_START}:?(?:\s+(?P<text>.*))?")
_NARROW_HEADING = re.compile(rf"{_NAME} {_START}:?")
_PROGRAMS_OWN = re.compile(r".{0,80}\b(started|stopped) transcription|Transcribed by https://otter\.ai")


def read_text(text: str, notes: list[str]) -> list[Cue]:
    lines = [line.strip() for line in text.replace("\xa0", " ").split("\n")]
    lines = [line for line in lines if line and not _PROGRAMS_OWN.fullmatch(line)]
    headings = max(
        (
            _headings(lines, layout)
            for layout in (_WIDE_HEADING, _ZOOM_CAPTION, _BRACKETED, _TIME_FIRST, _NARROW_HEADING)
        ),
        key=len,
    )
    bare = split_off_names([Cue(None, None, None, line) for line in lines])
    # A lone time is more often in a title or an answer.
    if len(headings) < (1 if len(lines) <= 3 else 2) or 2 * len(headings) < sum(bool(cue.speaker) for cue in bare):
        cues = bare
        first = _first_spoken(cues)
        cues = cues[first:] if any(cue.speaker for cue in cues) else _whole_sentences(lines)
    else:
        starts = [*headings, len(lines)]
        cues, first = _under_headings([(headings[at], lines[at + 1 : end]) for at, end in pairwise(starts)]), starts[0]
    if first:
        notes.append(f"{first} lines above the transcript's first speaker or time were skipped, from {lines[0]!r:.60}")
    return cues


def _headings(lines: list[str], layout: re.Pattern[str]) -> dict[int, dict[str, str | None]]:
    found = {index: match.groupdict() for index, line in enumerate(lines) if (match := layout.fullmatch(line))}
    if layout in (_BRACKETED, _NARROW_HEADING):  # Not "we met at 10:30", nor a date.
        return {at: parts for at, parts in found.items() if _is_name(parts["name"] or "")}
    return found


def _is_name(text: str) -> bool:
    return looks_like_a_name(text) and not re.search(r"\d{4}|[?!]|\.$", text)


def _under_headings(blocks: list[tuple[dict[str, str | None], list[str]]]) -> list[Cue]:
    rows = [(parts, [*filter(None, [parts.get("text")]), *lines]) for parts, lines in blocks]
    # Word and older Teams put the name after the time, on a line of its own.
    name_follows = all(
        not parts.get("name") and len(lines) > 1 and len(lines[0]) <= 80 and _is_name(lines[0]) for parts, lines in rows
    )
    cues = []
    for parts, lines in rows:
        start_s, end_s = (clock_seconds(time) if (time := parts.get(key)) else None for key in ("start", "end"))
        name = lines.pop(0) if name_follows else parts.get("name")
        cues += [Cue(start_s, end_s, name, lines[0] if lines else ""), *(Cue(None, None, None, x) for x in lines[1:])]
    return _with_continuations(split_off_names(cues))


def _with_continuations(cues: list[Cue]) -> list[Cue]:
    groups: list[list[Cue]] = []
    for cue in cues:
        if groups and cue.start_s is None and not cue.speaker:
            groups[-1].append(cue)
        else:
            groups.append([cue])
    return [replace(group[0], text=" ".join(cue.text for cue in group)) for group in groups]


def _first_spoken(cues: list[Cue]) -> int:
    """Past a title, and lines such as "Date: 3 May"."""
    counts = Counter(cue.speaker for cue in cues if cue.speaker)
    needed = 2 if sum(count > 1 for count in counts.values()) > 1 else 1
    return next((index for index, cue in enumerate(cues) if cue.speaker and counts[cue.speaker] >= needed), 0)


def _whole_sentences(lines: list[str]) -> list[Cue]:
    """Whisper breaks its lines in mid-sentence, or puts a whole interview on one."""
    ends = [index for index, line in enumerate(lines, 1) if line.rstrip('"”)').endswith((".", "?", "!", "…"))]
    bounds = sorted({0, *(ends or range(len(lines))), len(lines)})
    passages = []
    for start, end in pairwise(bounds):
        passages.append("")
        for sentence in SENTENCE_BREAK.split(" ".join(lines[start:end])):
            if len(passages[-1]) > PASSAGE_CHARACTERS:
                passages.append("")
            passages[-1] += f"{sentence} "
    return [Cue(None, None, None, passage.strip()) for passage in passages]
