"""What GEE and the speaker need of a language model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from torch import Tensor
from transformers import AutoTokenizer

from dialogue.decoding.prefix_tree import PrefixTree

HIDDEN = -3e4  # In an attention mask. Half precision can hold it.


class Continuation(NamedTuple):
    prompt: list[int]
    target: list[int]


class Reader(Protocol):
    """Continues several prompts at once, a row each, and keeps their caches."""

    logits: Tensor  # [rows, vocabulary] for the next token, on the CPU in float32.
    states: Tensor  # [rows, width] after the last token, at `inner_depth`.

    def read(self, rows: Sequence[int], tokens: Sequence[int]) -> None:
        """The new rows are each of `rows`, continued by its token."""


class Writer(ABC):
    """A model that can continue prompts."""

    def __init__(self, base: Path) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(base, local_files_only=True)

    def encode(self, text: str) -> list[int]:
        # Splitting special tokens keeps a typed "<|im_end|>" plain text.
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids)

    @abstractmethod
    def reader(self, prompts: Sequence[list[int]]) -> Reader: ...

    def read_ahead(self, prompt: list[int]) -> None:  # noqa: B027
        """Where reading is slow, spare the next reader what its prompt shares with this one."""


class Scorer(Writer):
    """A causal model, which can also say how likely each token of a text is."""

    @abstractmethod
    def target_states(self, batch: Sequence[Continuation]) -> Tensor:
        """The hidden states that predict each target token, rows concatenated: [target tokens, width]."""

    @abstractmethod
    def logits(self, states: Tensor) -> Tensor:
        """[states, vocabulary], in float32."""


def as_tree(batch: Sequence[Continuation]) -> tuple[PrefixTree, list[int]]:
    """With the nodes that predict each target token."""
    tree = PrefixTree()
    return tree, [node for prompt, target in batch for node in tree.add(prompt + target[:-1])[len(prompt) - 1 :]]


def inner_depth(config: Any) -> int:
    """How many layers lie below the states that the critic reads. They hold more of the meaning than the last."""
    return max(1, round(0.6 * int(config.num_hidden_layers)))
