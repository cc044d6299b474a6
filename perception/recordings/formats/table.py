"""Transcripts in columns: those of DAIC-WOZ and E-DAIC, Whisper's TSV, and spreadsheets."""

import re
from dataclasses import replace
from statistics import median

from perception.recordings.cues import CLOCK, MAX_CUE_CHARACTERS, Cue, clock_seconds, split_off_names
from perception.recordings.tables import Table, find_table

COLUMNS = {
    "start": ("start_time", "starttime", "start", "begin", "begintime", "starts"),
    "end": ("stop_time", "stoptime", "endtime", "stop", "end", "ends"),
    "speaker": ("speaker", "speakername"),
    "text": ("value", "text", "utterance", "transcript"),
}
CORPUS_SPEAKERS = {"", "participant", "ellie", "interviewer", "agent", "harken"}
LEAST_MILLISECONDS = 100  # No row lasts fewer, and few last as many seconds.
# In angle brackets, a sound or a word that was cut off.
_SOUND = r"sync(?:h|ing|hing)?|laugh(?:s|ter)?|sighs?|coughs?|sniffles?|clears throat|deep breath|sharp inhale"
_MARKUP = re.compile(
    rf"<(?:[a-z'_-]+|{_SOUND})>|\[(?:{_SOUND}|scrubbed_entry)\]|<sync\S*|\bx{{3,}}\b|\bscrubbed_entry\b", re.IGNORECASE
)


def read_columns(text: str, name: str, max_s: float, notes: list[str]) -> list[Cue] | None:
    """None if no header row says that it is a table."""
    layouts = (("start", "text"), ("speaker", "text"))
    table = next(filter(None, (find_table(text, name, COLUMNS, needed, free_text="text") for needed in layouts)), None)
    if not table:
        return None
    timed = [column for column in ("start", "end") if any(row.get(column) for _, row in table.rows)]
    cues, skipped = {}, []
    for line, row in table.rows:
        if not row["text"] and not (timed and all(row[column] for column in timed)):
            if re.match(r"\d", row.get("start", "")):
                raise table.mistake(line, "it has too few cells; separate them as the header does")
            skipped.append(line)  # A note under the table.
            continue
        if len(row["text"]) > MAX_CUE_CHARACTERS:
            raise table.mistake(line, f"its text is over the limit of {MAX_CUE_CHARACTERS:,} characters")
        start, end = (_time(table, line, row[column]) if column in timed else None for column in ("start", "end"))
        words = re.sub(r"^'(?=[=+\-@])", "", row["text"])  # A spreadsheet's mark for "this is text".
        cues[line] = Cue(start, end, row.get("speaker", "").rstrip(":") or None, words)
    if skipped:
        notes.append(f"{len(skipped)} lines of the transcript, from line {skipped[0]}, have neither times nor words")
    per_s = 1000 if _is_in_milliseconds(list(cues.values())) else 1
    for line, cue in cues.items():
        if (latest_s := max(cue.start_s or 0, cue.end_s or 0) / per_s) > max_s:
            raise table.mistake(
                line, f"the time {latest_s:g} s is past the limit; give seconds, or raise replay.max_hours"
            )
        cues[line] = replace(cue, start_s=cue.start_s and cue.start_s / per_s, end_s=cue.end_s and cue.end_s / per_s)
    return _without_markup(split_off_names(list(cues.values())), notes)


def _is_in_milliseconds(cues: list[Cue]) -> bool:
    """As Whisper's TSV is."""
    spans = [(cue.start_s, cue.end_s) for cue in cues if cue.start_s is not None and cue.end_s is not None]
    is_whole = bool(spans) and all(time.is_integer() for span in spans for time in span)
    return is_whole and median(end - start for start, end in spans) >= LEAST_MILLISECONDS


def _without_markup(cues: list[Cue], notes: list[str]) -> list[Cue]:
    if not {(cue.speaker or "").lower() for cue in cues} <= CORPUS_SPEAKERS:
        return cues
    if marks := [mark for cue in cues for mark in _MARKUP.findall(cue.text)]:
        notes.append(f"{len(marks)} marks of the corpus's kind, such as {marks[0]:.40}, were not taken for speech")
    return [replace(cue, text=strip_markup(cue.text, tagged=(cue.speaker or "").lower() == "ellie")) for cue in cues]


def strip_markup(text: str, tagged: bool) -> str:
    """Only what was said. Ellie's lines may have the form `tag (spoken text)`."""
    if tagged and (match := re.fullmatch(r"\w+\s*\((.*?)\)?", text, re.DOTALL)):
        text = match[1]
    return " ".join(_MARKUP.sub(" ", text).split()) if re.search(r"\w", _MARKUP.sub("", text)) else ""


def _time(table: Table, line: int, cell: str) -> float:
    if re.fullmatch(CLOCK, cell):
        return clock_seconds(cell)
    digits = re.sub(r"[\s'’]", "", cell)
    if "," in digits and "." in digits:  # The first of the two marks groups thousands.
        digits = digits.replace(min(",.", key=digits.index), "")
    if not re.fullmatch(r"\+?(\d++[.,]?\d*+|[.,]\d+)([eE][+-]?\d+)?", digits):
        raise table.mistake(line, f"{cell!r:.40} is not a time; write seconds, as in 12.5, or 01:02.5")
    return float(digits.replace(",", "."))
