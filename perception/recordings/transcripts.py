"""The transcripts of DAIC-WOZ (with speakers) and E-DAIC (without)."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from perception.recordings.containers import MAX_TRANSCRIPT_BYTES
from perception.recordings.tables import Table, read_table

MAX_ROW_CHARACTERS = 20_000
COLUMNS = {
    "start": ("start_time", "starttime", "start", "begin", "starts"),
    "end": ("stop_time", "stoptime", "endtime", "stop", "end", "ends"),
    "speaker": ("speaker",),
    "text": ("value", "text", "utterance", "transcript"),
}
INTERVIEWERS = ("ellie", "interviewer", "agent", "harken")


@dataclass(frozen=True)
class Utterance:
    start_s: float
    end_s: float
    text: str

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

    def shift(self, seconds: float) -> None:
        for rows in (self.participant, self.interviewer, self.wordless):
            rows[:] = [replace(row, start_s=row.start_s + seconds, end_s=row.end_s + seconds) for row in rows]


def read_transcript(path: Path, name: str, max_s: float) -> Transcript:
    if path.stat().st_size > MAX_TRANSCRIPT_BYTES:
        raise ValueError(f"{name} is larger than the limit of {MAX_TRANSCRIPT_BYTES // 1_000_000} MB for a transcript")
    table = read_table(path.read_bytes(), name, COLUMNS, ("start", "end", "text"), free_text="text")
    transcript = Transcript([], [], "speaker" in table.columns)
    repaired = 0
    for line, row in table.rows:
        speaker = row.get("speaker", "participant").lower().rstrip(":")
        if not row["text"] and not (row["start"] and row["end"]):
            if not re.match(r"\d", row["start"]):  # A note under the table, not a row that lost its cells.
                transcript.notes.append(f"line {line} of the transcript has neither times nor words, and was skipped")
                continue
            raise table.mistake(line, "it has too few cells; separate them as the header does")
        if speaker != "participant" and speaker not in INTERVIEWERS:
            raise table.mistake(line, f"the speaker {speaker!r:.40} is unknown; write Participant or Ellie")
        if len(row["text"]) > MAX_ROW_CHARACTERS:
            raise table.mistake(line, f"its text is over the limit of {MAX_ROW_CHARACTERS:,} characters")
        rows = transcript.participant if speaker == "participant" else transcript.interviewer
        start_s, end_s = (_seconds(table, line, row[column]) for column in ("start", "end"))
        if end_s > max_s or start_s > max_s:
            raise table.mistake(
                line, f"the time {max(start_s, end_s):g} s is past the limit; give seconds, or raise replay.max_hours"
            )
        # A recogniser's rows are in spoken order even where its times are not.
        if rows and not transcript.has_speakers and rows[-1].start_s < start_s < end_s < rows[-1].end_s:
            rows[-1], repaired = replace(rows[-1], end_s=start_s), repaired + 1
        earliest_s = rows[-1].end_s if rows and not transcript.has_speakers else 0.0
        if end_s < start_s or start_s < earliest_s - 1:
            repaired += 1
            if not transcript.has_speakers:
                start_s = earliest_s
            end_s = max(start_s, end_s)
        rows.append(Utterance(start_s, end_s, strip_markup(row["text"], tagged=speaker != "participant")))
    if repaired:
        transcript.notes.append(f"{repaired} rows of the transcript had times that ran backwards, and were repaired")
    if transcript.has_speakers:
        for rows in (transcript.participant, transcript.interviewer):
            rows.sort(key=lambda utterance: utterance.start_s)
    transcript.wordless = [row for row in transcript.participant if not row.text]
    transcript.participant = [row for row in transcript.participant if row.text]
    return transcript


def strip_markup(text: str, tagged: bool) -> str:
    """Only what was said. The interviewer's lines may have the form `tag (spoken text)`."""
    if tagged and (match := re.fullmatch(r"\w+\s*\((.*?)\)?", text, re.DOTALL)):
        text = match[1]
    text = re.sub(r"^'(?=[=+\-@])", "", text.replace("’", "'"))  # A spreadsheet's mark for "this is text".
    text = re.sub(r"<[^<>]*>|\[[^\[\]]*\]|<sync\S*|\bx{3,}\b|\bscrubbed_entry\b", " ", text, flags=re.IGNORECASE)
    return " ".join(text.split()) if re.search(r"\w", text) else ""


def _seconds(table: Table, line: int, cell: str) -> float:
    if match := re.fullmatch(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)", cell):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3].replace(",", "."))
    digits = re.sub(r"[\s'’]", "", cell)
    if "," in digits and "." in digits:  # The first of the two marks groups thousands.
        digits = digits.replace(min(",.", key=digits.index), "")
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", digits):
        raise table.mistake(line, f"{cell!r:.40} is not a time; write seconds, as in 12.5")
    return float(digits.replace(",", "."))
