"""Asks the heads about a text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from dialogue.causes.focus import FocusFinder, best_span
from dialogue.models.spotter import Spotter
from dialogue.text.words import Span, plain, spoken_words, word_spans
from dialogue.understanding.heads import CLASSES, HEADS, POLARITIES, Encoded, Heads, option_logits
from dialogue.understanding.meaning import Gravity, Meaning, News

REQUEST_PROBABILITY = 0.7
YES_OR_NO_PROBABILITY = 0.99  # A wrong branch costs more than a question.
OPTION_PROBABILITY = 0.9  # And so does a wrong score.
COVERED_PROBABILITY = 0.9
EMPATHY_PROBABILITY = 0.5
# Both lean to the graver reading, as too much weight hurts less than too little.
GRAVE_PROBABILITY, LIGHT_PROBABILITY = 0.35, 0.75
DELICATE_PROBABILITY = 0.04  # Nearly all grave news reaches this, and a fifth of all answers.
DEATH_PROBABILITY, MIXED_PROBABILITY = 0.1, 0.3


def load_heads(weights: Path) -> Heads | None:
    """None for a detector that was trained without them."""
    tensors = {name.removeprefix(HEADS): item for name, item in load_file(weights).items() if name.startswith(HEADS)}
    if not tensors:
        return None
    heads = Heads(tensors["span.weight"].shape[1])
    heads.load_state_dict(tensors)
    return heads.requires_grad_(False).eval()


@dataclass(frozen=True)
class Understanding:
    read: Callable[[str | None, str], Encoded]  # A row for each window of the text, its last word in the last.
    heads: Heads
    # A user's own models, in place of those heads.
    own_focus: FocusFinder | None = None
    own_death: Spotter | None = None

    def meaning(self, question: str | None, text: str) -> Meaning:
        if not spoken_words(text):
            return Meaning()
        encoded = self.read(question, text)
        request = _likeliest("request", self._chances("request", encoded)[-1], REQUEST_PROBABILITY)
        request = None if request == "none" else request
        also_answers = not request or bool(self._chances("also_answers", encoded)[:, 1].max() >= 0.5)
        says_yes = _likeliest("says_yes", self._chances("says_yes", encoded)[0], YES_OR_NO_PROBABILITY)
        return Meaning(request, also_answers, says_yes if also_answers and says_yes != "unclear" else None)

    def news(self, question: str | None, text: str) -> News:
        encoded = self.read(question, text)
        light, _, grave = self._chances("gravity", encoded).T
        death, mixed = (float(self._chances(name, encoded)[:, 1].max()) for name in ("death", "mixed"))
        tells_of_death = (self.own_death.probability(None, text) if self.own_death else death) >= DEATH_PROBABILITY
        is_light = light.min() >= LIGHT_PROBABILITY and not tells_of_death
        gravity: Gravity = "grave" if grave.max() >= GRAVE_PROBABILITY else "light" if is_light else "serious"
        return News(gravity, tells_of_death, mixed >= MIXED_PROBABILITY, bool(grave.max() >= DELICATE_PROBABILITY))

    def focus(self, question: str | None, text: str, polarity: str | None = None) -> Span:
        """The clause that best explains a feeling of this polarity, or of either."""
        if self.own_focus and polarity:
            return self.own_focus.find(question, text, polarity)
        if not (spans := word_spans(text)):
            return Span(0, len(text))
        encoded = self.read(question, text)
        logits = torch.cat([self.heads.focus_logits(encoded, row) for row in range(len(encoded.word_ids))], -1)
        firsts, lasts = logits[POLARITIES.index(polarity)] if polarity else logits.mean(0)
        return best_span(_as_the_encoder_counts(text, spans)[-len(firsts) :], firsts, lasts)

    def option(self, item: str, options: Sequence[str], text: str) -> int | None:
        """None unless the answer plainly means one of them."""
        if named := [at for at, option in enumerate(options) if plain(option) == " ".join(spoken_words(text))]:
            return named[0]
        answer = self.heads.logits("option", self.read(item, text))[-1]
        offered = torch.stack([self.heads.logits("option", self.read(None, option))[0] for option in options])
        chance, index = option_logits(answer, offered).softmax(0)[1:].max(0)
        return int(index) if chance >= OPTION_PROBABILITY else None

    def covers(self, questions: Sequence[str], text: str) -> list[bool]:
        """Whether the text already answers each question, or meets each aim."""
        chances = [self._chances("covers", self.read(question, text))[:, 1].max() for question in questions]
        return [bool(chance >= COVERED_PROBABILITY) for chance in chances]

    def shows_empathy(self, said: str, response: str) -> bool:
        chance = self._chances("shows_empathy", self.read(said, response))[0, 1]
        return bool(spoken_words(response)) and bool(chance >= EMPATHY_PROBABILITY)

    def _chances(self, head: str, encoded: Encoded) -> Tensor:
        return self.heads.logits(head, encoded).softmax(1)


def _likeliest(head: str, chances: Tensor, least: float) -> Any:
    return CLASSES[head][int(chances.argmax())] if chances.max() >= least else None


def _as_the_encoder_counts(text: str, spans: list[Span]) -> list[Span]:
    """It reads "3.50" as two words."""
    return [span for span in spans for _ in re.split(r"[.,:]", span.of(text))]
