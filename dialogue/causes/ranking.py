"""Ranks a text's words as causes."""

from typing import NamedTuple

from wordfreq import zipf_frequency

from dialogue.causes.gee import Reading
from dialogue.lexicon import FEELING_WORDS, STOP_WORDS
from dialogue.words import normalise, stem

# GEE alone favours words that merely echo the emotion; a cause is usually also a rare word.
GEE_WEIGHT = 0.4
COMMONEST_ZIPF, RAREST_ZIPF = 6.5, 3.0


class Cause(NamedTuple):
    word: str
    score: float
    position: int  # In the reading's words.


def rank_causes(text: str, reading: Reading) -> list[Cause]:
    """Each candidate word once, best first, spelt as in the text. Feeling words are no causes: they score 0."""
    causes = []
    for position, (span, gee_score) in enumerate(zip(reading.spans, reading.cause_scores, strict=True)):
        word = normalise(span.of(text))
        if word in STOP_WORDS or stem(word) in STOP_WORDS:
            continue
        rarity = min(1.0, max(0.0, (COMMONEST_ZIPF - zipf_frequency(word, "en")) / (COMMONEST_ZIPF - RAREST_ZIPF)))
        score = 0.0 if word in FEELING_WORDS else GEE_WEIGHT * gee_score + (1 - GEE_WEIGHT) * rarity
        causes.append(Cause(span.of(text), score, position))
    best: dict[str, Cause] = {}
    for cause in sorted(causes, key=lambda cause: -cause.score):
        best.setdefault(normalise(cause.word), cause)
    return list(best.values())
