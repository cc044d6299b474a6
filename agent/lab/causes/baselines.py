"""The rankings that ours is measured against. All but `random_words` leave out the same stop words as ours."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
from wordfreq import zipf_frequency

from agent.lab.training.classifier import TextClassifier
from dialogue.causes.emotions import EMOTIONS
from dialogue.causes.gee import Gee
from dialogue.causes.ranking import is_candidate
from dialogue.text.words import WORD, Span, normalise, word_spans

PAPER_TOKENS = 256


class Ranking(NamedTuple):
    words: list[str]
    emotions: list[str] | None = None  # Likeliest first, from a method that finds them.


def random_words(text: str, rng: random.Random) -> Ranking:
    found = list(dict.fromkeys(WORD.findall(text)))
    return Ranking(rng.sample(found, len(found)))


def rarest_words(text: str) -> Ranking:
    return Ranking(_best_first((word, -zipf_frequency(word, "en")) for word in WORD.findall(text)))


def lexicon_words(text: str) -> Ranking:
    """By the strength of their valence in VADER's lexicon, then in the text's order."""
    return Ranking(_best_first((word, abs(_valences().get(word.lower(), 0))) for word in WORD.findall(text)))


def rake_words(text: str) -> Ranking:
    """RAKE (Rose et al., 2010): phrases between stop words and punctuation, by their words' degree over frequency."""
    phrases: list[list[str]] = [[]]
    end = 0
    for span in word_spans(text):
        if text[end : span.start].strip() or not is_candidate(span.of(text)):
            phrases.append([])
        if is_candidate(span.of(text)):
            phrases[-1].append(span.of(text))
        end = span.end
    frequency = Counter(word.lower() for phrase in phrases for word in phrase)
    degree = Counter(word.lower() for phrase in phrases for word in phrase * len(phrase))
    scores = [sum(degree[word.lower()] / frequency[word.lower()] for word in phrase) for phrase in phrases]
    return Ranking(_best_first((word, score) for phrase, score in zip(phrases, scores, strict=True) for word in phrase))


def attention_words(classifier: TextClassifier, text: str) -> Ranking:
    """By the last layer's attention from [CLS], in a classifier of the 32 emotions."""
    logits, attention, offsets = classifier.attend(text)
    emotions = [EMOTIONS[index] for index in logits.argsort(descending=True).tolist()]
    return Ranking(_by_best_token(text, offsets, attention.tolist()), emotions)


def paper_gee_words(gee: Gee, text: str) -> Ranking:
    """GEE as its authors' code runs it: all 32 emotions, tokens as they stand, and nothing mixed in."""
    encoded = gee.model.tokenizer(
        " " + text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
    )
    by_token, _ = gee.score_tokens(encoded.input_ids[:PAPER_TOKENS], EMOTIONS)
    by_sentence = by_token.mean(1)
    order = by_sentence.argsort(descending=True)
    # The two likeliest emotions against the two least likely, each weighted by its sentence score.
    joint = (by_token + by_sentence[:, None])[order[[0, 1, -2, -1]]]
    scores = joint.softmax(0)[:2].sum(0)
    offsets = [(start - 1, end - 1) for start, end in encoded.offset_mapping[:PAPER_TOKENS]]
    return Ranking(_by_best_token(text, offsets, scores.tolist()), [EMOTIONS[index] for index in order.tolist()])


def _by_best_token(text: str, offsets: Sequence[tuple[int, int]], scores: Sequence[float]) -> list[str]:
    def best(word: Span) -> float:
        inside = [
            score for (start, end), score in zip(offsets, scores, strict=True) if start < word.end and word.start < end
        ]
        return max(inside, default=0.0)

    return _best_first((span.of(text), best(span)) for span in word_spans(text))


def _best_first(scored: Iterable[tuple[str, float]]) -> list[str]:
    best: dict[str, str] = {}
    for word, _ in sorted(scored, key=lambda item: -item[1]):
        if is_candidate(word):
            best.setdefault(normalise(word), word)
    return list(best.values())


@cache
def _valences() -> dict[str, float]:
    return dict(SentimentIntensityAnalyzer().lexicon)
