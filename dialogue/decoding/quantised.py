"""Runs the graphs of `quantised_export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor
from transformers import AutoConfig

from dialogue.decoding.interface import HIDDEN, Continuation, Reader, Scorer, as_tree
from dialogue.decoding.prefix_tree import PrefixTree
from dialogue.decoding.quantised_export import BODY, EMBEDDINGS, HEAD

Array = np.ndarray[Any, Any]
SPARE_TOKENS = 300  # Room for the replies. Memory that is not written to costs nothing.


class QuantisedModel(Scorer):
    def __init__(self, base: Path, exported: Path, threads: int) -> None:
        super().__init__(base)
        config = AutoConfig.from_pretrained(base, local_files_only=True)
        self._body, self._head = _session(exported / BODY, threads), _session(exported / HEAD, threads)
        self._cache_names = [item.name for item in self._body.get_inputs()[3:]]
        self._embeddings: Array = np.load(exported / EMBEDDINGS, mmap_mode="r")
        # [keys and values of each layer, tokens, heads, width]. The first token is a blank, as none may be empty.
        self._blank = np.zeros((len(self._cache_names), 1, config.num_key_value_heads, config.head_dim), np.float32)
        self.last_prompt: tuple[list[int], Array] = [], self._blank

    def reader(self, prompts: Sequence[list[int]]) -> Reader:
        return _TreeReader(self, prompts)

    def read_ahead(self, prompt: list[int]) -> None:
        self.reader([prompt])

    def target_states(self, batch: Sequence[Continuation]) -> Tensor:
        tree, nodes = as_tree(batch)
        return torch.from_numpy(self.run(tree, self._blank)[0][nodes])

    def logits(self, states: Tensor) -> Tensor:
        return torch.from_numpy(self._head.run(None, {"states": states.numpy()})[0])

    def run(self, tree: PrefixTree, cache: Array) -> tuple[Array, Array, list[Array]]:
        """For the nodes that are not in `cache`: their last states, their inner states, and their part of it."""
        start = cache.shape[1] - 1
        inputs = dict(zip(self._cache_names, cache, strict=True)) | {
            "states": self._embeddings[tree.tokens[start:]].astype(np.float32)[None],
            "positions": tree.positions(start)[None],
            "mask": np.where(np.pad(tree.sees(start), ((0, 0), (1, 0))), np.float32(0), np.float32(HIDDEN)),
        }
        last, inner, *added = self._body.run(None, inputs)
        return last[0], inner[0], added


class _TreeReader:
    """All rows in one sequence, with no padding. What the last prompt shares with the first is not read again."""

    def __init__(self, model: QuantisedModel, prompts: Sequence[list[int]]) -> None:
        self._model, self._tree = model, PrefixTree()
        ends = [self._tree.add(prompt)[-1] for prompt in prompts]
        earlier, cache = model.last_prompt
        differences = (at for at, (old, new) in enumerate(zip(earlier, prompts[0], strict=False)) if old != new)
        self._used = 1 + min(next(differences, len(earlier)), *ends)
        self._cache = cache[:, : self._used]
        self._advance(ends)
        model.last_prompt = prompts[0], self._cache

    def read(self, rows: Sequence[int], tokens: Sequence[int]) -> None:
        self._advance([self._tree.add([token], self._ends[row])[0] for row, token in zip(rows, tokens, strict=True)])

    def _advance(self, ends: list[int]) -> None:
        used, needed = self._used, 1 + len(self._tree.tokens)
        last, inner, added = self._model.run(self._tree, self._cache[:, :used])
        if needed > self._cache.shape[1]:
            larger = np.empty((len(self._cache), needed + SPARE_TOKENS, *self._cache.shape[2:]), np.float32)
            larger[:, :used] = self._cache[:, :used]
            self._cache = larger
        for kept, new in zip(self._cache, added, strict=True):
            kept[used:needed] = new
        rows = [end + 1 - used for end in ends]
        self._ends, self._used, self.states = ends, needed, torch.from_numpy(inner[rows])
        self.logits = self._model.logits(torch.from_numpy(last[rows]))


def _session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # Both keep memory for every shape seen.
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle spinning starves other models.
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
