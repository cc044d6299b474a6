"""Fits GEE's shortlist of emotions."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from agent.lab.data.empathetic_dialogues import Situation
from dialogue.causes.emotions import EMOTIONS
from dialogue.text.words import words

MIN_SITUATIONS = 5
SMOOTHING = 0.4


def train_shortlist(situations: Sequence[Situation], out: Path) -> None:
    counter = CountVectorizer(analyzer=words, binary=True, min_df=MIN_SITUATIONS)
    counts = counter.fit_transform([situation.text for situation in situations])
    model = MultinomialNB(alpha=SMOOTHING, fit_prior=False)
    model.partial_fit(counts, [situation.emotion for situation in situations], classes=EMOTIONS)
    vocabulary = counter.get_feature_names_out().tolist()
    evidence = np.ascontiguousarray(model.feature_log_prob_.T) + math.log(len(vocabulary))
    out.parent.mkdir(parents=True, exist_ok=True)
    save_file(
        {"evidence": evidence.astype(np.float16)}, out, {"harken": json.dumps({"format": 1, "words": vocabulary})}
    )
