"""A recording's audio as the pipeline should hear it: at a usable level, with the interviewer masked."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from perception.arrays import Floats
from perception.recordings.containers import Member
from perception.recordings.media import audio_chunks, duration_s
from perception.speech import SAMPLE_RATE

QUIET_LEVEL, WANTED_LEVEL = 0.05, 0.2
MAX_GAIN = 1000.0

Spans = Sequence[tuple[float, float]]


class Channel(NamedTuple):
    file: Member
    track: int = 0
    number: int | None = None  # None is all of the track's.


@dataclass(frozen=True)
class Soundtrack:
    """The sum of its channels."""

    channels: Sequence[Channel]
    masked: Spans
    gain: float = 1.0
    duration_s: float = 0.0
    notes: Sequence[str] = ()

    @classmethod
    def measure(cls, channels: Sequence[Channel], masked: Spans, max_s: float) -> "Soundtrack":
        file = channels[0].file
        too_long = ValueError(f"{file.name} is longer than {max_s / 3600:g} hours; split it, or raise replay.max_hours")
        if (duration_s(file.path, file.name) or 0) > max_s:
            raise too_long
        level, samples, notes = 0.0, 0, list[str]()
        for second in cls(channels, masked).seconds(notes.append):
            # The loudest sustained sound, so that a click does not hide how quiet the speech is.
            level = max(
                level, *(float(np.percentile(np.abs(part), 90)) for part in np.array_split(second, 5) if len(part))
            )
            samples += len(second)
            if samples > max_s * SAMPLE_RATE:  # A header can understate the length.
                raise too_long
        gain = min(WANTED_LEVEL / level, MAX_GAIN) if 0 < level < QUIET_LEVEL else 1.0
        if gain != 1:
            notes.append(f"the audio is quiet, and was raised by {20 * math.log10(gain):.0f} dB")
        return cls(channels, masked, gain, samples / SAMPLE_RATE, list(dict.fromkeys(notes)))

    def seconds(self, note: Callable[[str], None] = lambda _: None) -> Iterator[Floats]:
        """A second at a time; the last piece may be shorter."""
        upcoming, current = deque(sorted(self.masked)), list[tuple[float, float]]()
        pieces = zip_longest(*(_seconds_of(channel, note) for channel in self.channels))
        for second, found in enumerate(pieces):
            parts: list[Floats] = [part for part in found if part is not None]
            samples = np.zeros(max(map(len, parts)), np.float32)
            for part in parts:
                samples[: len(part)] += part
            current = [span for span in current if span[1] > second]
            while upcoming and upcoming[0][0] < second + 1:
                current.append(upcoming.popleft())
            for span in current:
                start, end = (round(SAMPLE_RATE * min(max(time_s - second, 0), 1)) for time_s in span)
                samples[start:end] = 0
            yield np.clip(samples * self.gain, -1, 1)


def outside(spans: Spans) -> Spans:
    """All the time that they do not cover."""
    rest, end_s = [], 0.0
    for span in sorted(spans):
        rest += [(end_s, span[0])] * (span[0] > end_s)
        end_s = max(end_s, span[1])
    return [*rest, (end_s, math.inf)]


def _seconds_of(channel: Channel, note: Callable[[str], None]) -> Iterator[Floats]:
    pending = np.zeros(0, np.float32)
    for chunk in audio_chunks(*channel.file, channel.track, channel.number, note):
        pending = np.concatenate([pending, chunk])
        while len(pending) >= SAMPLE_RATE:
            yield pending[:SAMPLE_RATE]
            pending = pending[SAMPLE_RATE:]
    if len(pending):
        yield pending
