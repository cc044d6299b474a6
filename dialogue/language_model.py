"""Loading, scoring and tuning the small causal language model under GEE and the speaker."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM, AutoTokenizer

from dialogue.adapters import add_lora, merge_adapter
from dialogue.training import Schedule, fit

LINEAR_LAYERS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")


class Continuation(NamedTuple):
    prompt: list[int]
    target: list[int]


class LanguageModel:
    def __init__(self, base: Path, adapter: Path | None, device: str) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(base, local_files_only=True)
        self.network: Any = AutoModelForCausalLM.from_pretrained(
            base, local_files_only=True, use_safetensors=True, dtype=torch.float32
        )
        if adapter:
            merge_adapter(self.network, adapter)
        self.network.to(device).eval()
        self.device = device
        self.end_token: int = self.tokenizer.eos_token_id

    def encode(self, text: str) -> list[int]:
        # Splitting special tokens keeps a typed "<|im_end|>" plain text.
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids)

    def target_states(self, batch: Sequence[Continuation]) -> torch.Tensor:
        """The hidden states that predict each target token, rows concatenated: [target tokens, width]."""
        rows = [torch.tensor(prompt + target[:-1]) for prompt, target in batch]
        # Padding on the right needs no mask: a causal model never looks ahead.
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.device)
        states = self.network.base_model(input_ids=tokens, use_cache=False).last_hidden_state
        return torch.cat([states[row, len(item.prompt) - 1 : len(rows[row])] for row, item in enumerate(batch)])

    def target_losses(self, batch: Sequence[Continuation]) -> torch.Tensor:
        """The negative log-likelihood of each target token, rows concatenated."""
        targets = torch.tensor([token for item in batch for token in item.target], device=self.device)
        return cross_entropy(self.network.lm_head(self.target_states(batch)), targets, reduction="none")

    @torch.inference_mode()
    def perplexity(self, examples: Sequence[Continuation]) -> float:
        ordered = sorted(examples, key=_length)
        losses = [self.target_losses(ordered[start : start + 16]) for start in range(0, len(ordered), 16)]
        return float(torch.cat(losses).mean().exp())

    def tune(self, examples: Sequence[Continuation], rank: int, schedule: Schedule, checkpoint: Path) -> None:
        torch.manual_seed(schedule.seed)
        add_lora(self.network, rank, LINEAR_LAYERS)
        # One divisor for all batches, so that a token of a long example weighs as much as one of a short.
        tokens_a_batch = schedule.batch_size * sum(len(item.target) for item in examples) / len(examples)
        fit(
            self.network,
            examples,
            _length,
            lambda batch: self.target_losses(batch).sum() / tokens_a_batch,
            schedule,
            checkpoint,
        )


def _length(example: Continuation) -> int:
    return len(example.prompt) + len(example.target)
