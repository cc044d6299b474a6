"""The risk check: a classifier backed by rules. It has had no clinical review."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from dialogue.models.spotter import Spotter, word_windows
from dialogue.risk.rules import broken_rule

REMEMBERED_WINDOWS = 64


class Risk(NamedTuple):
    present: bool
    probability: float | None
    rule: str | None

    def describe(self) -> str:
        return f"risk rule: {self.rule}" if self.rule else f"risk classifier: {self.probability:.2f}"


class RiskReader:
    """The classifier for one interview. It remembers windows, so that a long answer can be read while it is given."""

    def __init__(self, classifier: Callable[[], Spotter]) -> None:
        self._read = lru_cache(REMEMBERED_WINDOWS)(lambda question, text: classifier().probability(question, text))

    def probability(self, question: str | None, text: str) -> float:
        return max(self._read(question, window) for window in _windows_of(text))

    def read_ahead(self, question: str | None, text: str) -> None:
        """All but the last window, which more words would move."""
        for window in _windows_of(text)[:-1]:
            self._read(question, window)


def _windows_of(text: str) -> list[str]:
    return [" ".join(words) for words in word_windows(text)]


def check_risk(classifier: Spotter | RiskReader, question: str | None, text: str, threshold: float) -> Risk:
    if rule := broken_rule(question, text):
        return Risk(True, None, rule)
    probability = classifier.probability(question, text)
    return Risk(probability >= threshold, round(probability, 4), None)
