"""Writes a detector's weights file."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import save_file

from dialogue.understanding.heads import HEADS, Heads
from perception.opportunity.checkpoint import FORMAT_VERSION, Declaration
from perception.opportunity.network import FusionNetwork
from perception.opportunity.text import TextEncoder


def save_detector(
    path: Path, declaration: Declaration, encoder: TextEncoder, network: FusionNetwork, heads: Heads | None = None
) -> None:
    tensors = {f"text.{name}": weight for name, weight in encoder.named_parameters() if weight.requires_grad}
    tensors |= {f"network.{name}": weight for name, weight in network.state_dict().items()}
    tensors |= heads.state_dict(prefix=HEADS) if heads else {}
    halved = {name: weight.detach().to("cpu", torch.float16).contiguous() for name, weight in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(halved, partial, {"harken": json.dumps({"format": FORMAT_VERSION, **asdict(declaration)})})
    partial.replace(path)
