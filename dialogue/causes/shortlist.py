"""Naive Bayes over words, to choose the few emotions that are worth a pass of GEE."""

import json
from pathlib import Path

import numpy as np
from safetensors import safe_open

from dialogue.causes.emotions import EMOTIONS
from dialogue.text.words import words


class EmotionShortlist:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "np") as file:
            vocabulary = json.loads(file.metadata()["harken"])["words"]
            self._evidence = dict(zip(vocabulary, file.get_tensor("evidence").astype(np.float32), strict=True))

    def evidence(self, text: str) -> dict[str, float]:
        """Every emotion's log-likelihood, up to a constant, likeliest first."""
        total = np.zeros(len(EMOTIONS))
        for word in sorted(set(words(text))):
            total += self._evidence.get(word, 0)
        return {EMOTIONS[index]: float(total[index]) for index in np.argsort(-total, kind="stable")}
