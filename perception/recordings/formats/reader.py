"""Reads a transcript file of any kind, going by what it holds."""

import re
from dataclasses import dataclass
from pathlib import Path

from perception.recordings.containers import MAX_TRANSCRIPT_BYTES
from perception.recordings.cues import Cue
from perception.recordings.decoding import decode_text
from perception.recordings.formats.subtitles import TIMING, read_subtitles
from perception.recordings.formats.table import read_columns
from perception.recordings.formats.text import read_text
from perception.recordings.formats.tiers import read_elan, read_praat
from perception.recordings.formats.whisper import read_whisper
from perception.recordings.formats.word import word_text

# Where several lie beside a recording and say as much, the first is used.
TRANSCRIPT_SUFFIXES = (".csv", ".eaf", ".textgrid", ".vtt", ".json", ".tsv", ".srt", ".docx", ".txt")


@dataclass(frozen=True)
class TranscriptFile:
    name: str
    cues: list[Cue]
    notes: list[str]
    is_table: bool = False

    @property
    def has_speakers(self) -> bool:
        return any(cue.speaker for cue in self.cues)

    @property
    def has_times(self) -> bool:
        return any(cue.start_s is not None for cue in self.cues)


def read_limited(path: Path, name: str) -> bytes:
    if path.stat().st_size > MAX_TRANSCRIPT_BYTES:
        raise ValueError(f"{name} is larger than the limit of {MAX_TRANSCRIPT_BYTES // 1_000_000} MB for a transcript")
    return path.read_bytes()


def read_transcript_file(path: Path, name: str, max_s: float) -> TranscriptFile:
    data, suffix, notes = read_limited(path, name), Path(name).suffix.lower(), list[str]()
    if suffix == ".eaf":
        return TranscriptFile(name, read_elan(path, name, notes), notes)
    if suffix == ".textgrid":
        return TranscriptFile(name, read_praat(data, name, notes), notes)
    text = word_text(data, name) if suffix == ".docx" else decode_text(data, name)
    opening = text.lstrip()[:1000]
    if suffix == ".json":
        return TranscriptFile(name, read_whisper(text, name, notes), notes)
    if suffix in (".vtt", ".srt") or re.match(rf"WEBVTT|\d+\s+{TIMING.pattern}", opening):
        return TranscriptFile(name, read_subtitles(text, name), notes)
    if (cues := read_columns(text, name, max_s, notes)) is not None:
        return TranscriptFile(name, cues, notes, is_table=True)
    if opening.startswith(("{\\rtf", "%PDF")):
        raise ValueError(f"{name} is RTF or PDF; save it as .docx or plain text")
    if suffix in (".csv", ".tsv"):
        raise ValueError(f"{name} has no header row with the columns start_time, stop_time, value; add one")
    return TranscriptFile(name, read_text(text, notes), notes)
