"""What GEE and the speaker need of a language model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from torch import Tensor
from transformers import AutoTokenizer


class Continuation(NamedTuple):
    prompt: list[int]
    target: list[int]


class Reader(Protocol):
    """Feeds the same reply to several prompts at once, and keeps their caches."""

    def log_probabilities(self, candidates: list[int]) -> Tensor:
        """[prompts, candidates] on the CPU, each row normalised over `candidates`."""

    def read(self, token: int) -> None: ...


class Writer(ABC):
    """A model that can continue prompts."""

    def __init__(self, base: Path) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(base, local_files_only=True)

    def encode(self, text: str) -> list[int]:
        # Splitting special tokens keeps a typed "<|im_end|>" plain text.
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids)

    @abstractmethod
    def reader(self, prompts: Sequence[list[int]]) -> Reader: ...


class Scorer(Writer):
    """A causal model, which can also say how likely each token of a text is."""

    @abstractmethod
    def target_states(self, batch: Sequence[Continuation]) -> Tensor:
        """The hidden states that predict each target token, rows concatenated: [target tokens, width]."""

    @abstractmethod
    def logits(self, states: Tensor) -> Tensor:
        """[states, vocabulary], in float32."""


def shared_length(prompts: Sequence[list[int]]) -> int:
    """Distractors differ only from the first cause word on, so what comes before is read once."""
    shared = 0
    while shared < min(map(len, prompts)) - 1 and len({prompt[shared] for prompt in prompts}) == 1:
        shared += 1
    return shared
