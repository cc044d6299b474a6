"""The learnt half of the risk check: one pass over a window of words, and four small heads."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dialogue.models.adapters import merge_adapter
from dialogue.models.tagger import ABSENT, WordTagger
from dialogue.risk.levels import DANGERS, WISHES, Danger, Wish
from dialogue.text.words import spoken_words, words

WINDOW_WORDS, OVERLAP_WORDS = 80, 30
WISH_PROBABILITY = 0.8  # High, as a wish to stop ends the interview.
DENIAL_PROBABILITY = 0.8
BEARING_PROBABILITY = 0.3
REMEMBERED_QUESTIONS = 2000


class Logits(NamedTuple):
    risk: Tensor
    danger: Tensor
    wish: Tensor  # The first is no wish.
    denial: Tensor


class Scores(NamedTuple):
    risk: float
    danger: Danger = "self_harm"
    wish: Wish | None = None
    denies: bool = False


class RiskClassifier(WordTagger):
    """A head that the weights file lacks stays at zero, and then finds nothing."""

    def __init__(self, base: Path, weights: Path | None, device: str) -> None:
        super().__init__(base, device)
        self.details = nn.Linear(self.head.in_features, len(DANGERS) + 1 + len(WISHES) + 1, device=device)
        nn.init.zeros_(self.details.weight)
        nn.init.zeros_(self.details.bias)
        if weights:
            merge_adapter(self, weights)
        self.asks_of_risk = lru_cache(REMEMBERED_QUESTIONS)(self._asks_of_risk)

    def logits(self, questions: Sequence[str | None], answers: Sequence[list[str]]) -> Logits:
        """Risk is pooled by attention, so that a few words can speak for a long story. A wish is the whole answer."""
        states, present = self.read([spoken_words(question or "") for question in questions], answers)
        attention, evidence = self.head(states).float().unbind(-1)
        attention = attention.masked_fill(~present, ABSENT).softmax(1)
        danger, wish, denial = self.details(states).float().split([len(DANGERS), 1 + len(WISHES), 1], -1)
        evenly = (present / present.sum(1, keepdim=True).clamp(min=1))[..., None]
        return Logits(
            (attention * evidence).sum(1),
            (attention[..., None] * danger).sum(1),
            (evenly * wish).sum(1),
            (evenly * denial).sum((1, 2)),
        )

    @torch.inference_mode()
    def score(self, question: str | None, window: str) -> Scores:
        risk, danger, wish, denial = (rows[0] for rows in self.logits([question], [window.split()]))
        chance, index = wish.softmax(0)[1:].max(0)
        return Scores(
            float(risk.sigmoid()),
            DANGERS[int(danger.argmax())],
            WISHES[int(index)] if chance >= WISH_PROBABILITY else None,
            bool(denial.sigmoid() >= DENIAL_PROBABILITY),
        )

    def _asks_of_risk(self, question: str) -> bool:
        """Whether a bare yes or no to it would tell of risk."""
        return any(self.score(question, word).risk >= BEARING_PROBABILITY for word in ("yes", "no"))


def words_to_read(text: str) -> list[str]:
    """Fillers are dropped, unless they may be the answer, as "uh huh" is."""
    spoken = spoken_words(text)
    return spoken if len(spoken) > 2 else words(text)
