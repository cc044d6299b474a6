"""A BERT-family classifier of a text or a pair of texts. Only evaluations use it, and they train it themselves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoModel, AutoTokenizer

from agent.lab.training.adapters import ENCODER_RANK, add_lora_on_top, save_adapter
from agent.lab.training.loop import Schedule, fit
from dialogue.models.adapters import merge_adapter
from dialogue.models.tagger import NO_DROPOUT

ADAPTED_LAYERS = 6
MAX_TOKENS = 96
BATCH = 32


class Labelled(NamedTuple):
    texts: tuple[str, ...]
    label: int


class TextClassifier(nn.Module):
    def __init__(self, base: Path, classes: int, weights: Path | None, device: str) -> None:
        super().__init__()
        self.tokenizer: Any = AutoTokenizer.from_pretrained(base, local_files_only=True)
        self.encoder: Any = AutoModel.from_pretrained(
            base, local_files_only=True, use_safetensors=True, attn_implementation="eager", **NO_DROPOUT
        )
        self.head = nn.Linear(self.encoder.config.hidden_size, classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        if weights:
            merge_adapter(self, weights)
        self.to(device).eval()

    def forward(self, rows: Sequence[tuple[str, ...]]) -> Tensor:
        logits: Tensor = self.head(self.encoder(**self._tokens(rows)).last_hidden_state[:, 0].float())
        return logits

    @torch.inference_mode()
    def predict(self, rows: Sequence[tuple[str, ...]]) -> list[int]:
        return [int(label) for at in range(0, len(rows), BATCH) for label in self(rows[at : at + BATCH]).argmax(1)]

    @torch.inference_mode()
    def attend(self, text: str) -> tuple[Tensor, Tensor, list[tuple[int, int]]]:
        """The logits, each token's attention from the first in the last layer, and each token's place in the text."""
        tokens = self._tokens([(text,)])
        output = self.encoder(**tokens, output_attentions=True)
        logits = self.head(output.last_hidden_state[0, 0].float())
        return logits, output.attentions[-1][0, :, 0].mean(0), tokens.encodings[0].offsets

    def tune(self, examples: Sequence[Labelled], schedule: Schedule, out: Path) -> None:
        add_lora_on_top(self.encoder, ENCODER_RANK, ADAPTED_LAYERS, schedule.seed)

        def loss_of(batch: list[Labelled]) -> Tensor:
            logits = self([item.texts for item in batch])
            return cross_entropy(logits, torch.tensor([item.label for item in batch], device=logits.device))

        def length(item: Labelled) -> int:
            return len(self._tokens([item.texts]).input_ids[0])

        fit(self, examples, length, loss_of, schedule, out.with_suffix(".checkpoint"))
        save_adapter(self, out)

    def _tokens(self, rows: Sequence[tuple[str, ...]]) -> Any:
        columns = map(list, zip(*rows, strict=True))
        tokens = self.tokenizer(*columns, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        return tokens.to(self.head.weight.device)
