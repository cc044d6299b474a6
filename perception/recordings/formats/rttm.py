"""Who spoke when, as diarisation programs write it."""

import math
from pathlib import Path

from perception.recordings.decoding import decode_text
from perception.recordings.formats.reader import read_limited

SpeakerTimes = dict[str, list[tuple[float, float]]]


def read_rttm(path: Path) -> dict[str, SpeakerTimes]:
    """By the name of each recording in the file."""
    recordings: dict[str, SpeakerTimes] = {}
    for number, line in enumerate(decode_text(read_limited(path, str(path)), str(path)).split("\n"), 1):
        if (cells := line.split()) and cells[0].upper() == "SPEAKER":
            try:
                start_s, length_s, speaker = float(cells[3]), float(cells[4]), cells[7]
            except (ValueError, IndexError):
                start_s = length_s = math.nan
            if not (0 <= start_s < math.inf and 0 <= length_s < math.inf):
                raise ValueError(f"{path}, line {number}: write SPEAKER recording 1 start length <NA> <NA> name")
            recordings.setdefault(cells[1], {}).setdefault(speaker, []).append((start_s, start_s + length_s))
    if not recordings:
        raise ValueError(f"{path} has no SPEAKER lines; give an RTTM file")
    return recordings
