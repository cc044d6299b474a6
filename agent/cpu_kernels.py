"""Faster linear layers for inference on a CPU."""

import contextlib
import ctypes

import torch
from torch import Tensor, nn

SMALLEST_WEIGHT = 50_000


class PackedLinear(nn.Module):
    """The same float32 sums through oneDNN, with the weights laid out for it once instead of at every call.

    A reply is mostly products of a few rows, and for those this takes about half the time.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        self._bias = None if layer.bias is None else layer.bias.detach().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs.contiguous(), self._weight, self._bias, "none", [], ""
        )
        return outputs


def pack_linear_layers(model: nn.Module) -> None:
    """In place, and for inference only. It leaves a model on a GPU, or a PyTorch without these kernels, as it is."""
    if next(model.parameters()).device.type != "cpu" or not _kernels_work():
        return
    for parent in [module for module in model.modules() if not isinstance(module, nn.Linear)]:
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear and layer.weight.numel() >= SMALLEST_WEIGHT:
                setattr(parent, name, PackedLinear(layer))
    # The rest still point into the weights file, and would keep all of it mapped in memory.
    for weight in model.parameters():
        weight.data = weight.data.clone()
    with contextlib.suppress(AttributeError, OSError, TypeError):  # Only glibc has it, or needs it.
        ctypes.CDLL(None).malloc_trim(0)  # Or the old weights' memory stays with the process.


def _kernels_work() -> bool:
    """They are not public API, so try them."""
    layer, inputs = nn.Linear(8, 8), torch.ones(2, 8)
    try:
        return torch.allclose(PackedLinear(layer)(inputs), layer(inputs), atol=1e-5)
    except (AttributeError, RuntimeError):
        return False
