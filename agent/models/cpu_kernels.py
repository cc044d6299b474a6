"""Faster linear layers for inference on a CPU."""

import contextlib
import ctypes
import gc

import torch
from torch import Tensor, nn

SMALLEST_WEIGHT = 50_000


class PackedLinear(nn.Module):
    """The same sums through oneDNN, with the weights laid out for it once instead of at every call.

    A reply is mostly products of a few rows, and for those this takes about half the time.
    """

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), None)
        self._bias = None if layer.bias is None else layer.bias.detach().to(dtype, copy=True)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs.to(self._dtype).contiguous(), self._weight, self._bias, "none", [], ""
        )
        return outputs.float()


def pack_linear_layers(model: nn.Module, dtype: torch.dtype = torch.float32) -> None:
    """In place, and for inference only. It leaves a model on a GPU, or a PyTorch without these kernels, as it is."""
    if next(model.parameters()).device.type != "cpu" or not _kernels_work(dtype):
        return
    for parent in [module for module in model.modules() if not isinstance(module, nn.Linear)]:
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear and layer.weight.numel() >= SMALLEST_WEIGHT:
                setattr(parent, name, PackedLinear(layer, dtype))
    # The rest still point into the weights file, and would keep all of it mapped in memory.
    for weight in model.parameters():
        weight.data = weight.data.clone()
    release_memory()


def release_memory() -> None:
    """Or the memory of freed weights stays with the process."""
    gc.collect()
    with contextlib.suppress(AttributeError, OSError, TypeError):  # Only glibc has it, or needs it.
        ctypes.CDLL(None).malloc_trim(0)


def _kernels_work(dtype: torch.dtype) -> bool:
    """They are not public API, so try them."""
    layer, inputs = nn.Linear(8, 8), torch.ones(2, 8)
    try:
        return torch.allclose(PackedLinear(layer, dtype)(inputs), layer(inputs), atol=0.05)
    except (AttributeError, RuntimeError):
        return False
