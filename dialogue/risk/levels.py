"""What the risk check can find."""

from dataclasses import dataclass
from typing import Literal, get_args

Level = Literal["none", "unsure", "clear"]
# An emergency is an attempt under way, or a life in danger from illness or accident.
Danger = Literal["self_harm", "emergency", "from_other", "to_other"]
Wish = Literal["stop", "skip", "withdraw"]
LEVELS: tuple[Level, ...] = get_args(Level)
DANGERS: tuple[Danger, ...] = get_args(Danger)
WISHES: tuple[Wish, ...] = get_args(Wish)


@dataclass(frozen=True)
class Risk:
    level: Level = "none"
    danger: Danger | None = None
    probability: float | None = None  # None when a rule decided, or the classifier failed.
    rule: str | None = None
    wish: Wish | None = None  # Read with the risk, as "I want to stop" can be either.
    denies: bool = False  # A clear no to a question about harm.

    @property
    def is_checked(self) -> bool:
        return self.probability is not None or self.rule is not None

    @property
    def rank(self) -> tuple[int, float]:
        return LEVELS.index(self.level), 1.0 if self.rule else self.probability or 0.0

    def describe(self) -> str:
        return f"risk rule: {self.rule}" if self.rule else f"risk classifier: {self.probability or 0:.2f}"
