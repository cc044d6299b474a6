"""The words of an instance as one vector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

WINDOW_WORDS = 220
MAX_WINDOWS = 4
QUESTION_WORDS = 30
FILLERS = frozenset({"uh", "um", "er", "erm", "uhm", "umm", "hmm", "mm"})


@dataclass(frozen=True)
class TextDesign:
    """With no adapted layers this is the paper's frozen encoder, mean-pooled."""

    adapted_layers: int = 0
    rank: int = 16
    reads_question: bool = False


class Encoded(NamedTuple):
    vectors: Tensor  # [texts, width]
    salience: Tensor  # [texts, tokens]: the pooling logits, -inf outside the answer.
    word_ids: list[list[int | None]]
    states: Tensor  # [texts, tokens, width], for other heads to read.

    @property
    def vector(self) -> Tensor:
        """One for all the rows, as windows of one text."""
        return self.salience.logsumexp(1).softmax(0) @ self.vectors


def spoken_words(text: str) -> list[str]:
    """Without case, punctuation or fillers, in which corpus transcripts and Whisper's differ."""
    found = re.findall(r"[^\W_]+(?:'[^\W_]+)*", text.lower().replace("’", "'"))
    return [word for word in found if word not in FILLERS]


class TextEncoder(nn.Module):
    """A BERT-family encoder whose tokens are pooled by attention, so that one clause can speak for a ramble."""

    def __init__(self, base: Path, design: TextDesign) -> None:
        super().__init__()
        self.design = design
        self.tokenizer: Any = AutoTokenizer.from_pretrained(base, local_files_only=True, add_prefix_space=True)
        self.encoder: Any = AutoModel.from_pretrained(base, local_files_only=True, use_safetensors=True)
        self.encoder.requires_grad_(False)
        self.width: int = self.encoder.config.hidden_size
        self.normalise = nn.LayerNorm(self.width, elementwise_affine=False)
        self.salience = nn.Linear(self.width, 1).requires_grad_(design.adapted_layers > 0)
        nn.init.zeros_(self.salience.weight)
        if design.adapted_layers:
            depth = self.encoder.config.num_hidden_layers
            top = "|".join(map(str, range(max(0, depth - design.adapted_layers), depth)))
            layers = rf".*layer\.({top})\..*\.(q|k|v|o|query|key|value|dense)"
            self.encoder = get_peft_model(
                self.encoder, LoraConfig(r=design.rank, lora_alpha=2 * design.rank, target_modules=layers)
            )
        self.eval()

    def freeze(self) -> None:
        """Fold the adapter into the encoder, so that it costs nothing at run time."""
        if self.design.adapted_layers:
            self.encoder = self.encoder.merge_and_unload()
        self.requires_grad_(False).eval()

    def forward(self, questions: Sequence[str | None], answers: Sequence[list[str]]) -> Encoded:
        asked = [spoken_words(question or "") if self.design.reads_question else [] for question in questions]
        tokens = self.tokenizer(
            [words[-QUESTION_WORDS:] for words in asked],
            [words or ["..."] for words in answers],
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=512,
            return_tensors="pt",
        )
        word_ids = [
            [word if part == 1 else None for word, part in zip(row.word_ids, row.sequence_ids, strict=True)]
            for row in tokens.encodings
        ]
        device = self.salience.weight.device
        in_answer = torch.tensor([[word is not None for word in row] for row in word_ids], device=device)
        states = self.normalise(self.encoder(**tokens.to(device)).last_hidden_state.float())
        salience = self.salience(states)[..., 0].masked_fill(~in_answer, -1e4)
        return Encoded((salience.softmax(1)[..., None] * states).sum(1), salience, word_ids, states)

    @torch.no_grad()
    def read(self, question: str | None, text: str) -> Encoded:
        """A row for each window of a text of any length; of a very long one, the last windows count."""
        words = spoken_words(text)[-WINDOW_WORDS * MAX_WINDOWS :]
        size = -(-len(words) // -(-len(words) // WINDOW_WORDS)) if words else 1
        windows = [words[start : start + size] for start in range(0, len(words), size)] or [[]]
        encoded: Encoded = self([question] * len(windows), windows)
        return encoded

    def embed(self, question: str | None, text: str) -> Tensor:
        return self.read(question, text).vector
