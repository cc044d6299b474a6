"""Reads LoRA adapters, which are stored as small safetensors files with any head that was trained beside them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

FORMAT_VERSION = 1
LORA_SCALE = 2


def read_adapter(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Its weights, and the facts that were saved with them."""
    with _opened(path) as file:
        facts = json.loads((file.metadata() or {})["harken"])
        tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
    if facts["format"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer Harken; upgrade to use it")
    return tensors, facts


def adapter_width(path: Path) -> int:
    """The hidden size of the base model that an adapter was trained on."""
    with _opened(path) as file:
        return int(min(file.get_slice(name).get_shape()[1] for name in file.keys() if ".lora_A." in name))  # noqa: SIM118


def merge_adapter(model: nn.Module, path: Path) -> dict[str, Any]:
    """Fold a saved adapter into a plain model, so that it costs nothing at run time. Returns its saved facts."""
    tensors, facts = read_adapter(path)
    weights = dict(model.named_parameters())
    # PEFT's merge gives the same weights, but wraps every layer first, which adds about a second to start-up.
    for name, tensor in tensors.items():
        if ".lora_B." in name:
            continue
        layer, is_lora, _ = name.partition(".lora_A.")
        target = weights.get(f"{layer}.weight" if is_lora else name)
        update = LORA_SCALE * tensors[name.replace(".lora_A.", ".lora_B.")] @ tensor if is_lora else tensor
        if target is None or target.shape != update.shape:
            raise ValueError(f"{path} was trained for another base model; set the base model named in its card")
        target.data = (target.data.float() + update if is_lora else update).to(target.dtype)
    return facts


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            yield file
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a weights file written by `harken train` ({error})") from error
