"""Ranks a text's words as causes."""

import math
import re
from typing import NamedTuple

from wordfreq import zipf_frequency

from dialogue.causes.gee import Reading
from dialogue.text.lexicon import FEELING_WORDS, STOP_WORDS, TIME_WORDS
from dialogue.text.words import Span, normalise, stem

COMMONEST_ZIPF, RAREST_ZIPF = 6.5, 3.0
_SENTENCE_END = re.compile(r"[.!?]\s")


class WordFeatures(NamedTuple):
    """For one word, each from 0 to 1."""

    gee: float  # Equation 2.
    rarity: float
    tells_time: float
    comes_later: float  # People name the event first, and then say how they took it.


# The only numbers that cause labels have chosen: `benchmarks/cause_weights.py` fits them on half of EmoCause's valid.
WEIGHTS = WordFeatures(gee=0.6, rarity=1.4, tells_time=-1.3, comes_later=-1.0)


class Cause(NamedTuple):
    word: str
    score: float
    position: int  # In the reading's words.


def is_candidate(word: str) -> bool:
    return stem(normalise(word)) not in STOP_WORDS and normalise(word) not in STOP_WORDS


def weigh(text: str, reading: Reading) -> list[WordFeatures]:
    """The evidence for each of the reading's words."""
    first_end = _SENTENCE_END.search(text)

    def evidence(span: Span, gee_score: float) -> WordFeatures:
        word = normalise(span.of(text))
        rarity = (COMMONEST_ZIPF - zipf_frequency(word, "en")) / (COMMONEST_ZIPF - RAREST_ZIPF)
        later = first_end is not None and span.start > first_end.start()
        return WordFeatures(gee_score, min(1.0, max(0.0, rarity)), word in TIME_WORDS, later)

    return list(map(evidence, reading.spans, reading.cause_scores))


def rank_causes(text: str, reading: Reading, weights: WordFeatures = WEIGHTS) -> list[Cause]:
    """Each candidate word once, best first, spelt as in the text. Feeling words are no causes: they score 0."""
    causes = []
    for position, (span, evidence) in enumerate(zip(reading.spans, weigh(text, reading), strict=True)):
        if is_candidate(word := span.of(text)):
            total = sum(weight * value for weight, value in zip(weights, evidence, strict=True))
            causes.append(
                Cause(word, 0.0 if normalise(word) in FEELING_WORDS else 1 / (1 + math.exp(-total)), position)
            )
    best: dict[str, Cause] = {}
    for cause in sorted(causes, key=lambda cause: -cause.score):
        best.setdefault(normalise(cause.word), cause)
    return list(best.values())
