"""The line being spoken, and how far it has got. It belongs to the interview, and a transport draws on it."""

import asyncio
import contextlib
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from perception.arrays import Floats

FRAME_S = 0.02
IDLE_S = 0.25


@dataclass
class _Line:
    pcm: NDArray[np.int16]
    position: int = 0
    finished: asyncio.Event = field(default_factory=asyncio.Event)


class Playout:
    def __init__(self, sample_rate: int) -> None:
        self.sample_rate, self.frame_samples = sample_rate, round(FRAME_S * sample_rate)
        self._line = _Line(np.zeros(0, np.int16))

    @property
    def played_share(self) -> float:
        """Of the latest line. Only what a transport took counts, as nobody heard the rest."""
        return self._line.position / max(len(self._line.pcm), 1)

    async def play(self, samples: Floats) -> None:
        """Until a transport has taken the line, or else its time has passed and none is taking any more of it."""
        line = self._line = _Line((np.clip(samples, -1, 1) * 32767).astype(np.int16))
        wait_s, reached = len(samples) / self.sample_rate, -1
        try:
            while not line.finished.is_set() and line.position > reached:
                reached = line.position
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(line.finished.wait(), max(wait_s, IDLE_S))
                wait_s = 0
        finally:
            line.finished.set()

    def next_frame(self) -> NDArray[np.int16]:
        """It is short at the end of a line, and empty between lines."""
        line = self._line
        frame = line.pcm[line.position : line.position + self.frame_samples * (not line.finished.is_set())]
        line.position += len(frame)
        if line.position == len(line.pcm):
            line.finished.set()
        return frame
