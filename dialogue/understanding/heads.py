"""The heads. Each pools the encoder's states in its own way, as a few words can settle what it asks."""

from typing import Protocol

import torch
from torch import Tensor, nn

from dialogue.understanding.meaning import GRAVITIES, REQUESTS

HEADS = "heads."  # Their names begin so in the detector's weights file.
EITHER = (False, True)
CLASSES: dict[str, tuple[object, ...]] = {
    "gravity": GRAVITIES,
    "death": EITHER,
    "mixed": EITHER,
    "request": ("none", *REQUESTS),
    "also_answers": EITHER,
    "says_yes": (*EITHER, "unclear"),
    "covers": EITHER,
    "shows_empathy": EITHER,
}
POLARITIES = ("negative", "positive")
OPTION_WIDTH, OPTION_SHARPNESS = 32, 8.0
ABSENT = -1e4


class Encoded(Protocol):
    @property
    def states(self) -> Tensor:
        """[texts, tokens, width]"""

    @property
    def word_ids(self) -> list[list[int | None]]:
        """Each token's word, and None outside the answer."""


class Heads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        sizes = {name: len(classes) for name, classes in CLASSES.items()} | {"option": 1 + OPTION_WIDTH}
        self.attention = nn.ModuleDict({name: nn.Linear(width, 1, bias=False) for name in sizes})
        self.output = nn.ModuleDict({name: nn.Linear(width, size) for name, size in sizes.items()})
        self.span = nn.Linear(width, 2 * len(POLARITIES))
        for name, weight in self.named_parameters():
            if not name.startswith("output.option"):
                nn.init.zeros_(weight)

    def logits(self, name: str, encoded: Encoded) -> Tensor:
        """[texts, classes]"""
        outside = torch.tensor([[word is None for word in row] for row in encoded.word_ids])
        weights = self.attention[name](encoded.states).float()[..., 0]
        weights = weights.masked_fill(outside.to(weights.device), ABSENT).softmax(1)
        logits: Tensor = self.output[name]((weights[..., None] * encoded.states).sum(1))
        return logits.float()

    def focus_logits(self, encoded: Encoded, row: int) -> Tensor:
        """[polarities, first and last, words]"""
        word_ids = encoded.word_ids[row]
        firsts = [at for at, word in enumerate(word_ids) if word is not None and word != word_ids[at - 1]]
        logits: Tensor = self.span(encoded.states[row, firsts])
        return logits.float().T.reshape(len(POLARITIES), 2, -1)


def option_logits(answer: Tensor, options: Tensor) -> Tensor:
    """From the option head's outputs: no option, then how like the answer each one is."""
    return torch.cat([answer[:1], OPTION_SHARPNESS * torch.cosine_similarity(answer[None, 1:], options[:, 1:])])
