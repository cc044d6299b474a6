"""Turns timestamped audio and faces into evidence as they arrive, live and in replay alike."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from perception.arrays import Floats
from perception.opportunity.signals import FACE_HOLD_S, STEPS_PER_S, Signals, on_grid
from perception.speech import SAMPLE_RATE
from perception.speech.acoustics import FRAMES_PER_S, MFCC_WIDTH, MfccStream

MEMORY_S = 40


@dataclass(frozen=True)
class Stretch:
    start_s: float
    end_s: float
    samples: Floats
    signals: Signals


class Tape:
    """The latest rows of a stream, addressed by their place in all of it."""

    def __init__(self, per_s: int, row_shape: tuple[int, ...]) -> None:
        self._per_s = per_s
        self._chunks: deque[tuple[int, Floats]] = deque()
        self._empty = np.zeros((0, *row_shape), np.float32)
        self.length = 0

    def append(self, rows: Floats) -> None:
        while self._chunks and self._chunks[0][0] + len(self._chunks[0][1]) < self.length - MEMORY_S * self._per_s:
            self._chunks.popleft()
        self._chunks.append((self.length, rows))
        self.length += len(rows)

    def between(self, start_s: float, end_s: float) -> Floats:
        start, end = round(start_s * self._per_s), round(end_s * self._per_s)
        parts = [rows[max(0, start - at) : end - at] for at, rows in self._chunks if start - len(rows) < at < end]
        return np.concatenate([self._empty, *parts])


class Senses:
    """Holds the last `MEMORY_S` seconds. Only `push_face` may be called from a second thread."""

    def __init__(self, mfcc_config: Path) -> None:
        self._mfcc = MfccStream(mfcc_config)
        self._mfcc_failed = False
        self._audio = Tape(SAMPLE_RATE, ())
        self._frames = Tape(FRAMES_PER_S, (MFCC_WIDTH,))
        self._faces: deque[tuple[float, Floats]] = deque(maxlen=30 * MEMORY_S)

    @property
    def now_s(self) -> float:
        return self._audio.length / SAMPLE_RATE

    def push_audio(self, samples: Floats) -> None:
        """If it raises, the sound is still kept, and its features are missing from then on."""
        self._audio.append(samples)
        if not self._mfcc_failed:
            self._mfcc_failed = True  # Frames after a gap would be out of step with the sound.
            self._frames.append(self._mfcc.push(samples))
            self._mfcc_failed = False

    def push_face(self, time_s: float, features: Floats) -> None:
        self._faces.append((time_s, features))

    def cut(self, start_s: float, end_s: float) -> Stretch:
        faces = [(at - start_s, face) for at, face in self._faces.copy() if start_s - FACE_HOLD_S < at < end_s]
        samples = self._audio.between(start_s, end_s)
        signals = on_grid(end_s - start_s, self._frames.between(start_s, end_s), faces)
        # Digital silence is a muted, masked or scrubbed microphone, and missing is not neutral.
        step = SAMPLE_RATE // STEPS_PER_S
        sounding = [samples[index * step : (index + 1) * step].any() for index in range(len(signals))]
        return Stretch(start_s, end_s, samples, replace(signals, has_audio=signals.has_audio & np.array(sounding)))

    def close(self) -> None:
        self._mfcc.close()
