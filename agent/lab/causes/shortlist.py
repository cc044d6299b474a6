"""Fits GEE's shortlist of emotions."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from agent.lab.data.empathetic_dialogues import Situation
from dialogue.causes.emotions import EMOTIONS
from dialogue.text.words import words

MIN_SITUATIONS = 5
SMOOTHING = 0.4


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
