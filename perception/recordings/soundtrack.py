"""A recording's audio as the pipeline should hear it: at a usable level, with the interviewer masked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from perception.arrays import Floats
from perception.recordings.containers import Member
from perception.recordings.media import audio_chunks, duration_s
from perception.speech import SAMPLE_RATE

QUIET_LEVEL, WANTED_LEVEL = 0.05, 0.2
MAX_GAIN = 1000.0


@dataclass(frozen=True)
class Soundtrack:
    file: Member
    masked: Sequence[tuple[float, float]]
    gain: float = 1.0
    duration_s: float = 0.0

    @classmethod
    def measure(cls, file: Member, masked: Sequence[tuple[float, float]], max_s: float) -> "Soundtrack":
        too_long = ValueError(f"{file.name} is longer than {max_s / 3600:g} hours; split it, or raise replay.max_hours")
        if (duration_s(file.path, file.name) or 0) > max_s:
            raise too_long
        level, samples = 0.0, 0
        for second in cls(file, masked).seconds():
            # The loudest sustained sound, so that a click does not hide how quiet the speech is.
            level = max(
                level, *(float(np.percentile(np.abs(part), 90)) for part in np.array_split(second, 5) if len(part))
            )
            samples += len(second)
            if samples > max_s * SAMPLE_RATE:  # A header can understate the length.
                raise too_long
        gain = min(WANTED_LEVEL / level, MAX_GAIN) if 0 < level < QUIET_LEVEL else 1.0
        return cls(file, masked, gain, samples / SAMPLE_RATE)

    def seconds(self) -> Iterator[Floats]:
        """A second at a time; the last piece may be shorter."""
        spans = (np.array(self.masked).reshape(-1, 2) * SAMPLE_RATE).round().astype(int)
        for index, samples in enumerate(self._pieces()):
            relative = spans - index * SAMPLE_RATE
            for start, end in relative[(relative[:, 1] > 0) & (relative[:, 0] < len(samples))]:
                samples[max(start, 0) : end] = 0
            yield np.clip(samples * self.gain, -1, 1)

    def _pieces(self) -> Iterator[Floats]:
        pending = np.zeros(0, np.float32)
        for chunk in audio_chunks(self.file.path, self.file.name):
            pending = np.concatenate([pending, chunk])
            while len(pending) >= SAMPLE_RATE:
                yield pending[:SAMPLE_RATE]
                pending = pending[SAMPLE_RATE:]
        if len(pending):
            yield pending
