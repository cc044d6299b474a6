"""A transcript as the participant's rows and the interviewer's, whatever file it came from."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from perception.recordings.cues import MAX_CUE_CHARACTERS, Cue
from perception.recordings.formats.reader import TranscriptFile, read_transcript_file
from perception.recordings.roles import CORPUS_INTERVIEWERS, find_interviewers
from perception.speech.transcript import Transcript as Recognition

WORDS_PER_S = 2.5
TICK_S = 0.001


@dataclass(frozen=True)
class Utterance:
    start_s: float
    end_s: float
    text: str
    recognised: tuple[Recognition, ...] = ()  # Its stretches, if the words are our own recogniser's.

    def overlaps(self, start_s: float, end_s: float) -> bool:
        return self.start_s < end_s and start_s < self.end_s


@dataclass
class Transcript:
    participant: list[Utterance]
    interviewer: list[Utterance]
    has_speakers: bool
    wordless: list[Utterance] = field(default_factory=list)  # The participant's rows that were only markup.
    interruptions_s: list[float] = field(default_factory=list)  # Where excluded stretches begin.
    notes: list[str] = field(default_factory=list)
    has_times: bool = True  # If not, the rows' times only keep them in order.
    is_by_wizard: bool = False  # The interviewer is the corpus's Ellie, who speaks in set phrases.
    participant_names: tuple[str, ...] = ()

    def shift(self, seconds: float) -> None:
        for rows in (self.participant, self.interviewer, self.wordless):
            rows[:] = [replace(row, start_s=row.start_s + seconds, end_s=row.end_s + seconds) for row in rows]


def read_transcript(path: Path, name: str, max_s: float, interviewers: Sequence[str] = ()) -> Transcript:
    return as_transcript(read_transcript_file(path, name, max_s), max_s, interviewers)


def as_transcript(file: TranscriptFile, max_s: float, interviewers: Sequence[str]) -> Transcript:
    cues, notes = list(_tidied(file)), list(file.notes)
    asking = find_interviewers(cues, file.name, interviewers, notes)
    answering = tuple(dict.fromkeys(cue.speaker for cue in cues if cue.speaker and cue.speaker not in asking))
    is_by_wizard = file.is_table and bool(asking) and {name.lower() for name in asking} <= CORPUS_INTERVIEWERS
    transcript = Transcript([], [], file.has_speakers, [], [], notes, file.has_times, is_by_wizard, answering)
    if unnamed := sum(not given.speaker and cue.speaker in asking for given, cue in zip(file.cues, cues, strict=True)):
        notes.append(f"{unnamed} lines with no name follow the interviewer's, and were taken for theirs")
    repaired = 0
    for cue, (start_s, end_s) in zip(cues, _spans(cues), strict=True):
        if file.has_times and max(start_s, cue.end_s or 0) > max_s:
            raise ValueError(f"{file.name} runs to {max(start_s, end_s):g} s, past the limit; raise replay.max_hours")
        rows = transcript.interviewer if cue.speaker in asking else transcript.participant
        # A recogniser's rows are in spoken order even where its times are not.
        if rows and not transcript.has_speakers and rows[-1].start_s < start_s < end_s < rows[-1].end_s:
            rows[-1], repaired = replace(rows[-1], end_s=start_s), repaired + 1
        earliest_s = rows[-1].end_s if rows and not transcript.has_speakers else 0.0
        if end_s < start_s or start_s < earliest_s - 1:
            repaired += 1
            if not transcript.has_speakers:
                start_s = earliest_s
            end_s = max(start_s, end_s)
        rows.append(Utterance(start_s, end_s, cue.text, cue.recognised))
    if repaired:
        notes.append(f"{repaired} rows of the transcript had times that ran backwards, and were repaired")
    if transcript.has_speakers:
        for rows in (transcript.participant, transcript.interviewer):
            rows.sort(key=lambda utterance: utterance.start_s)
    transcript.wordless = [row for row in transcript.participant if not row.text]
    transcript.participant = [row for row in transcript.participant if row.text]
    return transcript


def _tidied(file: TranscriptFile) -> Iterator[Cue]:
    """A cue with no name goes on from the one before, and a name is the same in any letter case."""
    spellings: dict[str, str] = {}
    speaker = None
    for cue in file.cues:
        if len(cue.text) > MAX_CUE_CHARACTERS:
            raise ValueError(
                f"{file.name} has a passage over the limit of {MAX_CUE_CHARACTERS:,} characters, "
                f"from {cue.text!r:.40}; break it into lines"
            )
        if name := _plain(cue.speaker or ""):
            speaker = spellings.setdefault(name.casefold(), name)
        yield replace(cue, speaker=speaker, text=_plain(cue.text) if re.search(r"\w", cue.text) else "")


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())


def _spans(cues: Sequence[Cue]) -> Iterator[tuple[float, float]]:
    """A cue with no end lasts until the next begins, or else as long as its words take."""
    last_start_s, last_end_s = -1.0, 0.0
    for cue, following in zip(cues, [*cues[1:], None], strict=False):
        start_s = last_end_s if cue.start_s is None else cue.start_s
        if cue.end_s is None:
            # Headings give whole seconds, and two in one second must keep their order.
            start_s = last_start_s + TICK_S if 0 <= last_start_s - start_s < 1 else start_s
            next_s = following.start_s if following else None
            end_s = start_s + (1 + len(cue.text.split())) / WORDS_PER_S if next_s is None else max(start_s, next_s)
        else:
            end_s = cue.end_s
        yield start_s, end_s
        last_start_s, last_end_s = start_s, end_s
