"""How replies are written. config/default.toml explains each."""

from dataclasses import dataclass
from typing import Literal

SpeakerKind = Literal["base", "plain", "focused"]


@dataclass(frozen=True)
class ReplyOptions:
    speaker: SpeakerKind
    alpha: float
    beta: float
    distractors: int
    cause_words: int
    emotions: int
    min_aptness: float
    min_confidence: float
    second_try: bool
