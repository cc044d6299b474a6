"""What every transcript format gives: words, perhaps with times and a speaker's name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from perception.speech.transcript import Transcript

MAX_CUE_CHARACTERS = 20_000
CLOCK = r"(?:\d{1,3}:)?\d{1,3}:\d\d?(?:[.,]\d{1,9})?"
SENTENCE_BREAK = re.compile(r"(?<=[.?!…])\s+|(?<=[.?!…][\"”])\s+")
_NAMED = re.compile(r"(?:>> ?|- ?)?(?:\[([^\[\]]{1,60})\]|([^\W_][^:?!\"“]{0,59})):(?:\s+|$)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Cue:
    start_s: float | None
    end_s: float | None
    speaker: str | None
    text: str
    recognised: tuple[Transcript, ...] = ()  # If the words are our own recogniser's.


def clock_seconds(clock: str) -> float:
    """Of a text that matches `CLOCK`."""
    return float(sum(float(part) * 60**place for place, part in enumerate(clock.replace(",", ".").split(":")[::-1])))


def looks_like_a_name(text: str) -> bool:
    words = text.split()
    return 0 < len(words) <= 6 and not words[0].islower() and not (words[-1].islower() and words[-1].isalpha())


def split_off_names(cues: Sequence[Cue]) -> list[Cue]:
    """Takes `Name: text` for a speaker where a file does so throughout, and not for the odd "The thing is: …"."""
    if any(cue.speaker for cue in cues):
        return list(cues)
    matches = [_NAMED.fullmatch(cue.text.strip()) for cue in cues]
    counts = Counter((match[1] or match[2]).strip() for match in matches if match)
    on_every_cue = counts.total() >= max(2, 0.9 * len(cues))
    names = {name for name in counts if on_every_cue or looks_like_a_name(name) or counts[name] > 2}
    named = sum(counts[name] for name in names)
    if 3 * named < len(cues) and sum(counts[name] > 1 for name in names) < 2:
        return list(cues)
    return [
        replace(cue, speaker=name, text=match[3])
        if match and (name := (match[1] or match[2]).strip()) in names
        else cue
        for cue, match in zip(cues, matches, strict=True)
    ]
