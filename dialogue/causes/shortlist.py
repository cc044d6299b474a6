"""Naive Bayes over words, to choose the few emotions that are worth a pass of GEE."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from dialogue.causes.corpus import Situation
from dialogue.causes.emotions import EMOTIONS
from dialogue.words import words

MIN_SITUATIONS = 5
SMOOTHING = 0.4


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


def train_shortlist(situations: Sequence[Situation], out: Path) -> None:
    counts = Counter((word, emotion) for emotion, text in situations for word in set(words(text)))
    totals = Counter(word for _, text in situations for word in set(words(text)))
    vocabulary = sorted(word for word, count in totals.items() if count >= MIN_SITUATIONS)
    table = np.array([[counts[word, emotion] + SMOOTHING for emotion in EMOTIONS] for word in vocabulary])
    evidence = np.log(table / table.sum(0)) + math.log(len(vocabulary))
    out.parent.mkdir(parents=True, exist_ok=True)
    save_file(
        {"evidence": evidence.astype(np.float16)}, out, {"harken": json.dumps({"format": 1, "words": vocabulary})}
    )
