"""Any causal language model in PyTorch: loading, scoring and decoding."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from dialogue.decoding.interface import Continuation, Reader, Scorer
from dialogue.models.adapters import merge_adapter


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
