"""LoRA adapters, stored as small safetensors files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

FORMAT_VERSION = 1
LORA_SCALE = 2


def add_lora(model: nn.Module, rank: int, targets: Sequence[str] | str) -> None:
    """Freeze `model` and give the linear layers named by `targets` a trainable low-rank update."""
    modules = targets if isinstance(targets, str) else list(targets)
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=modules), model)


def add_lora_on_top(encoder: Any, rank: int, top_layers: int, seed: int) -> None:
    """For a BERT-family encoder. The layers below need no backward pass."""
    torch.manual_seed(seed)
    depth = encoder.config.num_hidden_layers
    top = "|".join(map(str, range(max(0, depth - top_layers), depth)))
    add_lora(encoder, rank, rf".*layer\.({top})\..*\.(q|k|v|o|query|key|value|dense)")


def trainable_state(model: nn.Module) -> dict[str, torch.Tensor]:
    return {name: weight.detach() for name, weight in model.named_parameters() if weight.requires_grad}


def save_adapter(model: nn.Module, path: Path, **facts: Any) -> None:
    tensors = {name: weight.to("cpu", torch.float16).contiguous() for name, weight in trainable_state(model).items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"harken": json.dumps({"format": FORMAT_VERSION, **facts})})
    partial.replace(path)


def load_adapter(model: nn.Module, path: Path) -> None:
    """Into a model that `add_lora` has prepared in the same way, to train it further."""
    with _opened(path) as file:
        saved = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    weights = trainable_state(model)
    if {name: item.shape for name, item in saved.items()} != {name: item.shape for name, item in weights.items()}:
        raise ValueError(f"{path} was trained for another model; name weights of the kind that you are training")
    for name, weight in weights.items():
        weight.copy_(saved[name])


def adapter_width(path: Path) -> int:
    """The hidden size of the base model that an adapter was trained on."""
    with _opened(path) as file:
        return int(min(file.get_slice(name).get_shape()[1] for name in file.keys() if ".lora_A." in name))  # noqa: SIM118


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            yield file
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a weights file written by `harken train` ({error})") from error


def merge_adapter(model: nn.Module, path: Path) -> dict[str, Any]:
    """Fold a saved adapter into a plain model, so that it costs nothing at run time. Returns its saved facts."""
    with _opened(path) as file:
        facts: dict[str, Any] = json.loads((file.metadata() or {})["harken"])
        tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
    if facts["format"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer Harken; upgrade to use it")
    weights = dict(model.named_parameters())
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
