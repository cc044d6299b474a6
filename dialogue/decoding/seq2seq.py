"""Any sequence-to-sequence model in PyTorch, such as Blender or BART, as a speaker."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForSeq2SeqLM

from dialogue.decoding.interface import Reader, Writer


class Seq2SeqModel(Writer):
    def __init__(self, base: Path, device: str, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(base)
        self.network: Any = AutoModelForSeq2SeqLM.from_pretrained(
            base, local_files_only=True, use_safetensors=True, dtype=dtype
        )
        self.network.to(device).eval()
        self.device = device

    def framed(self, prompt: list[int]) -> list[int]:
        """With the special tokens that this model's encoder expects around a text."""
        bare, whole = self.encode("a"), list(self.tokenizer("a").input_ids)
        start = whole.index(bare[0])
        return whole[:start] + prompt + whole[start + len(bare) :]

    def reader(self, prompts: Sequence[list[int]]) -> Reader:
        return _Seq2SeqReader(self, [self.framed(prompt) for prompt in prompts])


class _Seq2SeqReader:
    def __init__(self, model: Seq2SeqModel, prompts: Sequence[list[int]]) -> None:
        self._network = model.network
        self._cache: Any = None
        width = max(map(len, prompts))
        self._mask = torch.tensor([[1] * len(row) + [0] * (width - len(row)) for row in prompts], device=model.device)
        tokens = torch.tensor([row + [0] * (width - len(row)) for row in prompts], device=model.device)
        self._encoded = self._network.get_encoder()(input_ids=tokens, attention_mask=self._mask)[0]
        generation = self._network.generation_config
        for token in (generation.decoder_start_token_id, generation.forced_bos_token_id):
            if token is not None:
                self.read(range(len(prompts)), [token] * len(prompts))

    def read(self, rows: Sequence[int], tokens: Sequence[int]) -> None:
        kept = self._mask.new_tensor(rows)
        self._encoded, self._mask = self._encoded[kept], self._mask[kept]
        if self._cache is not None:
            self._cache.reorder_cache(kept)
        output = self._network(
            encoder_outputs=(self._encoded,),
            attention_mask=self._mask,
            decoder_input_ids=self._mask.new_tensor(tokens)[:, None],
            past_key_values=self._cache,
            use_cache=True,
            output_hidden_states=True,
        )
        self._cache = output.past_key_values
        self.logits: Tensor = output.logits[:, -1].float().cpu()
        self.states: Tensor = output.decoder_hidden_states[-1][:, -1].float().cpu()
