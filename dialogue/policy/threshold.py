"""A threshold for empathy that follows the person, and how recently they were given some."""

from collections.abc import Mapping
from dataclasses import dataclass

USUAL_CHANCE = 0.3  # Of either polarity, for someone we know nothing of.
PRIOR_TURNS = 6
RECENCY_FADE = 0.5
LOWEST, HIGHEST = 0.34, 0.95


@dataclass(frozen=True)
class Adaptation:
    to_person: float
    to_recent_empathy: float


class AdaptiveThreshold:
    """Someone whose every answer sounds grave needs a graver one to stand out; someone reserved, a fainter sign."""

    def __init__(self, adaptation: Adaptation) -> None:
        self._adaptation = adaptation
        self._totals = {"negative": PRIOR_TURNS * USUAL_CHANCE, "positive": PRIOR_TURNS * USUAL_CHANCE}
        self._turns = PRIOR_TURNS
        self._recency = 0.0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AdaptiveThreshold) and vars(self) == vars(other)

    def value(self, base: float, polarity: str) -> float:
        habit = self._totals[polarity] / self._turns - USUAL_CHANCE
        shifted = base + self._adaptation.to_person * habit + self._adaptation.to_recent_empathy * self._recency
        return round(min(max(shifted, min(base, LOWEST)), max(base, HIGHEST)), 4)

    def observe(self, probabilities: Mapping[str, float]) -> None:
        self._turns += 1
        self._recency *= RECENCY_FADE
        for polarity in self._totals:
            self._totals[polarity] += probabilities[polarity]

    def empathised(self) -> None:
        self._recency = 1.0
