"""Runs the graphs of `int8_export`."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor
from transformers import AutoConfig

from dialogue.decoding.int8_export import BODY, EMBEDDINGS, HEAD
from dialogue.decoding.interface import Continuation, Reader, Scorer, shared_length

Array = np.ndarray[Any, Any]
HIDDEN = np.float32(-1e9)
EVERYONE = -1


class Int8Model(Scorer):
    def __init__(self, base: Path, exported: Path, threads: int) -> None:
        super().__init__(base)
        self._config = AutoConfig.from_pretrained(base, local_files_only=True)
        self._folder, self._threads = exported, threads
        self._body = self._session(BODY)
        self._cache_names = [item.name for item in self._body.get_inputs()[3:]]
        self.embeddings: Array = np.load(exported / EMBEDDINGS, mmap_mode="r")

    def reader(self, prompts: Sequence[list[int]]) -> Reader:
        return _TreeReader(self, prompts)

    def target_states(self, batch: Sequence[Continuation]) -> Tensor:
        rows = [prompt + target[:-1] for prompt, target in batch]
        width = max(map(len, rows))
        tokens = np.array([row + [0] * (width - len(row)) for row in rows])
        states, _ = self.run(tokens, np.tile(np.arange(width), (len(rows), 1)), np.tri(width, dtype=bool), None)
        parts = [states[row, len(item.prompt) - 1 : len(rows[row])] for row, item in enumerate(batch)]
        return torch.from_numpy(np.concatenate(parts))

    def logits(self, states: Tensor) -> Tensor:
        return torch.from_numpy(self._head.run(None, {"states": states.numpy()})[0])

    def run(self, tokens: Array, positions: Array, sees: Array, cache: list[Array] | None) -> tuple[Array, list[Array]]:
        """`sees` is [new tokens, cached and new tokens]: which may attend to which."""
        empty = np.zeros((len(tokens), self._config.num_key_value_heads, 0, self._config.head_dim), np.float32)
        inputs = dict(zip(self._cache_names, cache or [empty] * len(self._cache_names), strict=True))
        inputs |= {"states": self.embeddings[tokens].astype(np.float32), "positions": positions.astype(np.int64)}
        states, *cache = self._body.run(None, inputs | {"mask": np.where(sees, np.float32(0), HIDDEN)})
        return states, cache

    @cached_property
    def _head(self) -> onnxruntime.InferenceSession:
        return self._session(HEAD)

    def _session(self, name: str) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # Both keep memory for every shape seen.
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle spinning starves other models.
        return onnxruntime.InferenceSession(str(self._folder / name), options, ["CPUExecutionProvider"])


class _TreeReader:
    """All prompts in one sequence, with no padding: a token sees the shared beginning and its own prompt's tokens."""

    def __init__(self, model: Int8Model, prompts: Sequence[list[int]]) -> None:
        self._model = model
        self._cache: list[Array] | None = None
        self._owners = np.zeros(0, np.int64)
        self._lengths = np.array([len(prompt) for prompt in prompts])
        shared = shared_length(prompts)
        places = [(EVERYONE, at) for at in range(shared)]
        places += [(row, at) for row, prompt in enumerate(prompts) for at in range(shared, len(prompt))]
        states = self._run([prompts[max(row, 0)][at] for row, at in places], *np.array(places).T)
        self._states = states[shared - 1 + np.cumsum(self._lengths - shared)]

    def log_probabilities(self, candidates: list[int]) -> Tensor:
        """Only the candidates' part of the output layer is computed."""
        weights = self._model.embeddings[candidates].astype(np.float32)
        # Not a matrix product, which would wake a second pool of threads.
        return torch.from_numpy(np.einsum("rw,cw->rc", self._states, weights)).log_softmax(-1)

    def read(self, token: int) -> None:
        self._states = self._run([token] * len(self._lengths), np.arange(len(self._lengths)), self._lengths)
        self._lengths = self._lengths + 1

    def _run(self, tokens: list[int], owners: Array, positions: Array) -> Array:
        cached = len(self._owners)
        self._owners = np.concatenate([self._owners, owners])
        related = (self._owners == EVERYONE) | (self._owners == owners[:, None])
        sees = related & np.tri(len(owners), len(self._owners), cached, dtype=bool)
        states, self._cache = self._model.run(np.array([tokens]), positions[None], sees, self._cache)
        first: Array = states[0]
        return first
