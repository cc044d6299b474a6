"""Multiplies by frozen weights in 8 bits, which speeds up training on a CPU that has VNNI and no bfloat16."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from agent.models.hardware import has_bfloat16

OUTLIERS = 24  # These models carry a few huge activations, which would drown the rest. They stay in float32.
ZERO = 128
# A smaller layer gains nothing. A wider one scores a vocabulary, and its many small gradients would round to nothing.
WIDTHS = range(512, 16384)


@contextmanager
def frozen_in_int8(model: nn.Module) -> Iterator[None]:
    on_cpu = next(model.parameters()).device.type == "cpu"
    enabled = on_cpu and torch.cpu._is_vnni_supported() and not has_bfloat16("cpu")
    layers = [layer for layer in model.modules() if enabled and isinstance(layer, nn.Linear)]
    frozen = [layer for layer in layers if not layer.weight.requires_grad and layer.out_features in WIDTHS]
    for layer in frozen:
        vars(layer)["forward"] = Int8Product(layer)
    try:
        yield
    finally:
        for layer in frozen:
            del vars(layer)["forward"]


class Int8Product:
    """Stands in for a linear layer's `forward`."""

    def __init__(self, layer: nn.Linear) -> None:
        weight = layer.weight.detach().float()
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.levels = (weight / self.scales[:, None]).round_().to(torch.int8)
        self._bias = layer.bias

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = _Product.apply(inputs.flatten(0, -2), self).unflatten(0, inputs.shape[:-1])
        return outputs if self._bias is None else outputs + self._bias

    @cached_property
    def packed(self) -> Tensor:
        return _pack(self.levels)

    @cached_property
    def packed_transposed(self) -> Tensor:
        return _pack(self.levels.T)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: Int8Product) -> Tensor:
        context.layer = layer
        return _multiply(inputs, layer.levels, layer.packed, layer.scales)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        layer = context.layer
        ones = torch.ones(layer.levels.shape[1])
        return _multiply(gradients[0] * layer.scales, layer.levels.T, layer.packed_transposed, ones), None


def _pack(levels: Tensor) -> Tensor:
    packed: Tensor = torch.ops.onednn.qlinear_prepack(levels.contiguous(), None)
    return packed


def _multiply(rows: Tensor, levels: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    sizes = rows.abs()
    outliers = sizes.sum(0).topk(min(OUTLIERS, rows.shape[1])).indices
    steps = sizes.index_fill_(1, outliers, 0).amax(1, keepdim=True).clamp(min=1e-20) / 127
    rounded = torch.div(rows, steps, out=sizes).index_fill_(1, outliers, 0).add_(ZERO + 0.5).to(torch.uint8)
    zeros = torch.zeros(len(scales), dtype=torch.long)
    product: Tensor = torch.ops.onednn.qlinear_pointwise(
        rounded, 1.0, ZERO, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return product.mul_(steps).addmm_(rows[:, outliers], levels[:, outliers].T * scales)
