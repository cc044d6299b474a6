"""WebVTT and SRT, as Zoom, Teams and Whisper save them."""

import html
import re
from itertools import accumulate

import webvtt
from webvtt.errors import MalformedCaptionError

from perception.recordings.cues import CLOCK, Cue, clock_seconds, split_off_names

TIMING = re.compile(rf"({CLOCK}) *--> *({CLOCK})")
_VOICE = re.compile(r"<v(?:\.[\w.-]{1,99})?\s([^<>]{1,200})>")
_BEFORE_A_NAME = re.compile(r"\n(?=[^\n:]{1,60}:\s)")
# Only the formats' own tags: "<4 hours" is speech.
_TAG = re.compile(
    rf"</?(?:[cibuv]|ruby|rt)(?:\.[\w.-]{{1,99}})?>|<lang [\w-]{{1,35}}>|<font \w+=[^<>]{{1,200}}>|</(?:font|lang)>"
    rf"|<{CLOCK}>|\{{\\an\d\}}",
    re.IGNORECASE,
)


def read_subtitles(text: str, name: str) -> list[Cue]:
    try:
        captions = webvtt.from_string(_as_strict_webvtt(text, name)).captions
    except MalformedCaptionError as error:
        raise ValueError(f"{name} has a cue that cannot be read ({error}); save it again") from error
    cues = []
    for caption in captions:
        before, *voices = _VOICE.split(caption.raw_text)
        parts = [
            (speaker and html.unescape(speaker), said.strip())
            for speaker, words in [(None, before), *zip(voices[::2], voices[1::2], strict=True)]
            for said in _BEFORE_A_NAME.split(html.unescape(_TAG.sub("", words)))
            if said.strip()
        ]
        # Speakers who share a cue share its time, by the length of their words.
        start_s, end_s = clock_seconds(caption.start), clock_seconds(caption.end)
        done = list(accumulate(len(said) for _, said in parts))
        times_s = [start_s, *(start_s + (end_s - start_s) * count / done[-1] for count in done[:-1]), end_s]
        cues += [Cue(times_s[at], times_s[at + 1], *part) for at, part in enumerate(parts)]
    return split_off_names(cues)


def _as_strict_webvtt(text: str, name: str) -> str:
    """The parser drops without a word a cue that has a blank line too many or too few, or a comma in a time."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    kept, in_cue = ["WEBVTT"], False
    for (last_number, _), (number, line), (next_number, following) in zip(
        [(-1, ""), *lines], lines, [*lines[1:], (0, "")], strict=False
    ):
        follows_blank = number > last_number + 1
        signs = follows_blank, next_number == number + 1, line.isdigit() and "-->" not in kept[-1]
        is_identifier = TIMING.match(following) and sum(signs) >= 2
        if timing := TIMING.match(line):
            start, end = (
                time.replace(",", ".") if re.search("[.,]", time) else f"{time}.0" for time in timing.groups()
            )
            kept += ["", f"{start} --> {end}"]
            in_cue = True
        elif re.match(r"-?\d\S{0,20} ?-+>", line):
            raise ValueError(f"{name}, line {number}: {line!r:.60} is not two times; write 00:01.500 --> 00:04.000")
        elif follows_blank and re.match(r"(NOTE|STYLE|REGION|WEBVTT)\b", line):
            in_cue = False
        elif in_cue and not is_identifier:
            kept.append(line.replace("-->", "--&gt;"))
    return "\n".join(kept)
