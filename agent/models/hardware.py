"""Where the models run, and in what precision."""

import os
import shutil
import sys
from dataclasses import dataclass

import torch
from torch import nn

from agent.models.cpu_kernels import pack_linear_layers
from agent.settings.schema import Settings

MAX_DEFAULT_THREADS = 8
GPU_BYTES = 6e9


@dataclass(frozen=True)
class Hardware:
    device: str
    threads: int
    reduced: bool  # Whether precision may be traded for speed.

    @classmethod
    def choose(cls, settings: Settings) -> "Hardware":
        threads = settings.threads or min(usable_cores(), MAX_DEFAULT_THREADS)
        return cls(choose_device(settings.device), threads, settings.precision == "auto")

    @property
    def dtype(self) -> torch.dtype:
        if self.reduced and has_bfloat16(self.device):
            return torch.bfloat16
        return torch.float16 if self.reduced and self.device == "cuda" else torch.float32

    def speed_up(self, model: nn.Module) -> None:
        """In place, and for inference only."""
        if self.device == "cpu":
            pack_linear_layers(model, self.dtype)
        else:
            model.to(self.dtype)


def choose_device(wanted: str) -> str:
    if wanted == "cpu":
        return "cpu"
    if not (obstacle := _gpu_obstacle(GPU_BYTES if wanted == "auto" else 0)):
        return "cuda"
    if wanted == "cuda":
        raise ValueError(f"device is cuda, but {obstacle}, or set device=auto")
    if torch.cuda.is_available() or shutil.which("nvidia-smi"):
        print(f"Harken runs on the CPU, as {obstacle}", file=sys.stderr)
    return "cpu"


def _gpu_obstacle(needed_bytes: float) -> str | None:
    if not torch.cuda.is_available():
        if torch.version.cuda:
            return f"PyTorch finds no GPU; install an NVIDIA driver for CUDA {torch.version.cuda}"
        return "PyTorch finds no GPU; install a CUDA build (docs/install.md)"
    try:
        free, _ = torch.cuda.mem_get_info()
        if free < needed_bytes:
            return f"the GPU has {free / 1e9:.1f} GB free of the {GPU_BYTES / 1e9:.0f} needed; close what is using it"
        # A missing cuBLAS or cuDNN shows only in use.
        ones = torch.ones(1, 1, 4, 4, device="cuda")
        torch.conv2d(ones @ ones, ones).item()
    except RuntimeError as error:
        return f"CUDA does not work ({str(error).splitlines()[0]}); reinstall PyTorch for your driver"
    return None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_bfloat16(device_type: str) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device_type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)())
