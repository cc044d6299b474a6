"""Any causal language model in PyTorch: loading, scoring, decoding and tuning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM

from dialogue.adapters import add_lora, load_adapter, merge_adapter
from dialogue.decoding.interface import Continuation, Reader, Scorer
from dialogue.training import Schedule, fit

LINEAR_LAYERS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")


class CausalModel(Scorer):
    def __init__(self, base: Path, adapters: Sequence[Path], device: str, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(base)
        self.network: Any = AutoModelForCausalLM.from_pretrained(
            base, local_files_only=True, use_safetensors=True, dtype=dtype
        )
        for adapter in adapters:
            merge_adapter(self.network, adapter)
        self.network.to(device).eval()
        self.device = device

    def reader(self, prompts: Sequence[list[int]]) -> Reader:
        return _CausalReader(self, prompts)

    def target_states(self, batch: Sequence[Continuation]) -> Tensor:
        rows = [torch.tensor(prompt + target[:-1]) for prompt, target in batch]
        # Padding on the right needs no mask: a causal model never looks ahead.
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.device)
        states = self.network.base_model(input_ids=tokens, use_cache=False).last_hidden_state
        return torch.cat([states[row, len(item.prompt) - 1 : len(rows[row])] for row, item in enumerate(batch)])

    def logits(self, states: Tensor) -> Tensor:
        logits: Tensor = self.network.get_output_embeddings()(states)
        return logits.float()

    def target_losses(self, batch: Sequence[Continuation]) -> Tensor:
        """The negative log-likelihood of each target token, rows concatenated."""
        targets = torch.tensor([token for item in batch for token in item.target], device=self.device)
        return cross_entropy(self.logits(self.target_states(batch)), targets, reduction="none")

    @torch.inference_mode()
    def perplexity(self, examples: Sequence[Continuation]) -> float:
        ordered = sorted(examples, key=_length)
        losses = [self.target_losses(ordered[start : start + 16]) for start in range(0, len(ordered), 16)]
        return float(torch.cat(losses).mean().exp())

    def tune(
        self,
        examples: Sequence[Continuation],
        rank: int,
        schedule: Schedule,
        checkpoint: Path,
        frozen_layers: int = 0,
        start: Path | None = None,
    ) -> None:
        """The lowest `frozen_layers` get no adapter, and so need no backward pass."""
        if not any(name.endswith(LINEAR_LAYERS) for name, _ in self.network.named_modules()):
            raise ValueError("only a model with Llama's layers can be trained; name another under [models]")
        torch.manual_seed(schedule.seed)
        self.network.set_attn_implementation("eager")  # Its backward pass is the faster on short rows.
        depth = self.network.config.num_hidden_layers
        adapted = "|".join(map(str, range(min(frozen_layers, depth - 1), depth)))
        add_lora(self.network, rank, rf".*layers\.({adapted})\..*\.({'|'.join(LINEAR_LAYERS)})")
        if start:
            load_adapter(self.network, start)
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


class _CausalReader:
    """Through the model's whole forward pass, as some families scale or cap their logits there."""

    def __init__(self, model: CausalModel, prompts: Sequence[list[int]]) -> None:
        self._network = model.network
        self._cache: Any = None
        width = max(map(len, prompts))
        self._mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in prompts], device=model.device)
        self._run(torch.tensor([[0] * (width - len(row)) + row for row in prompts], device=model.device))

    def log_probabilities(self, candidates: list[int]) -> Tensor:
        return self._logits[:, candidates].float().log_softmax(-1).cpu()

    def read(self, token: int) -> None:
        self._mask = torch.cat([self._mask, torch.ones_like(self._mask[:, :1])], 1)
        self._run(torch.full_like(self._mask[:, :1], token))

    def _run(self, tokens: Tensor) -> None:
        output = self._network(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = output.cache
        self._logits: Tensor = output.logits[:, -1]


def _length(example: Continuation) -> int:
    return len(example.prompt) + len(example.target)
