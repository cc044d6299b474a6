"""Adds LoRA adapters to a model, and saves them."""

import json
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import save_file
from torch import nn

from dialogue.models.adapters import FORMAT_VERSION, LORA_SCALE, read_adapter

ENCODER_RANK = 16


def add_lora(model: nn.Module, rank: int, targets: list[str] | str) -> None:
    """Freeze `model` and give the linear layers named by `targets` a trainable low-rank update."""
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=targets), model)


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
    saved, _ = read_adapter(path)
    weights = trainable_state(model)
    if {name: item.shape for name, item in saved.items()} != {name: item.shape for name, item in weights.items()}:
        raise ValueError(f"{path} was trained for another model; name weights of the kind that you are training")
    model.load_state_dict(saved, strict=False)
