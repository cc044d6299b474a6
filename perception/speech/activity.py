"""Silero VAD, streamed."""

import numpy as np
from faster_whisper.vad import get_vad_model

from perception.arrays import Floats
from perception.speech import SAMPLE_RATE

WINDOW_SAMPLES = 512
CONTEXT_SAMPLES = 64
WINDOW_S = WINDOW_SAMPLES / SAMPLE_RATE


class VoiceActivity:
    """One stream's state. The model's own `__call__` resets that state, so this drives its session directly."""

    def __init__(self) -> None:
        self._session = get_vad_model().session
        self._pending = np.zeros(CONTEXT_SAMPLES, dtype=np.float32)
        self._h = np.zeros((1, 1, 128), dtype=np.float32)
        self._c = np.zeros((1, 1, 128), dtype=np.float32)
        self._windows = 0

    def push(self, samples: Floats) -> list[tuple[float, float]]:
        """The end time in seconds and the speech probability of each window that `samples` completes."""
        self._pending = np.concatenate([self._pending, samples])
        results = []
        while len(self._pending) >= CONTEXT_SAMPLES + WINDOW_SAMPLES:
            window = self._pending[None, : CONTEXT_SAMPLES + WINDOW_SAMPLES]
            probability, self._h, self._c = self._session.run(None, {"input": window, "h": self._h, "c": self._c})
            self._pending = self._pending[WINDOW_SAMPLES:]
            self._windows += 1
            results.append((self._windows * WINDOW_S, probability.item()))
        return results
