"""Any causal language model in PyTorch: loading, scoring and decoding."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from dialogue.decoding.interface import HIDDEN, Continuation, Reader, Scorer, as_tree, inner_depth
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
        tree, nodes = as_tree(batch)
        mask = torch.where(torch.from_numpy(tree.sees()), 0.0, HIDDEN).to(self.device, self.network.dtype)
        states: Tensor = self.network.base_model(
            input_ids=torch.tensor([tree.tokens], device=self.device),
            position_ids=torch.from_numpy(tree.positions())[None].to(self.device),
            attention_mask=mask[None, None],
            use_cache=False,
        ).last_hidden_state
        return states[0, nodes]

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

    def read(self, rows: Sequence[int], tokens: Sequence[int]) -> None:
        kept = self._mask.new_tensor(rows)
        self._cache.reorder_cache(kept)
        self._mask = torch.nn.functional.pad(self._mask[kept], (0, 1), value=1)
        self._run(self._mask.new_tensor(tokens)[:, None])

    def _run(self, tokens: Tensor) -> None:
        output = self._network(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            past_key_values=self._cache,
            use_cache=True,
            logits_to_keep=1,
            output_hidden_states=True,
        )
        self._cache = output.past_key_values
        self.logits: Tensor = output.logits[:, -1].float().cpu()
        self.states: Tensor = output.hidden_states[inner_depth(self._network.config)][:, -1].float().cpu()
