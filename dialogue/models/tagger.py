"""A sentence encoder that gives each word of an answer two numbers: the body of the focus finder and the spotters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

QUESTION_WORDS = 30
ABSENT = -1e4
# On a CPU, dropout takes a third of a short training run and gives little back.
NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


class WordTagger(nn.Module):
    def __init__(self, base: Path, device: str) -> None:
        super().__init__()
        self.tokenizer: Any = AutoTokenizer.from_pretrained(base, local_files_only=True)
        self.encoder: Any = AutoModel.from_pretrained(base, local_files_only=True, use_safetensors=True, **NO_DROPOUT)
        self.normalise = nn.LayerNorm(self.encoder.config.hidden_size, elementwise_affine=False)
        self.head = nn.Linear(self.encoder.config.hidden_size, 2)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.to(device).eval()

    def forward(self, contexts: Sequence[list[str]], answers: Sequence[list[str]]) -> Tensor:
        """[answers, words, 2], and `ABSENT` past an answer's end."""
        states, present = self.read(contexts, answers)
        scores: Tensor = self.head(states)
        return scores.masked_fill(~present[..., None], ABSENT)

    def read(self, contexts: Sequence[list[str]], answers: Sequence[list[str]]) -> tuple[Tensor, Tensor]:
        """The state at each word's first token, and whether there is such a word."""
        tokens = self.tokenizer(
            [context[-QUESTION_WORDS:] for context in contexts],
            list(answers),
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=512,
            return_tensors="pt",
        )
        device = self.head.weight.device
        first_tokens = torch.full((len(answers), max(map(len, answers))), -1)
        for row, answer in enumerate(answers):
            for word in range(len(answer)):
                if found := tokens.word_to_tokens(row, word, sequence_index=1):
                    first_tokens[row, word] = found.start
        first_tokens = first_tokens.to(device)
        states = self.normalise(self.encoder(**tokens.to(device)).last_hidden_state.float())
        return states[torch.arange(len(answers), device=device)[:, None], first_tokens], first_tokens >= 0


def windows(count: int, size: int, overlap: int) -> list[slice]:
    """Slices of at most `size` that cover `count` items, the last as long as the others."""
    starts = [*range(0, count - size, size - overlap), max(0, count - size)]
    return [slice(start, start + size) for start in starts]
