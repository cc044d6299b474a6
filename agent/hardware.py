"""Where the models run, and in what precision."""

import os
from dataclasses import dataclass

import torch
from torch import nn

from agent.cpu_kernels import pack_linear_layers
from agent.settings import Settings
from dialogue.training import has_bfloat16

MAX_DEFAULT_THREADS = 8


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
    if wanted == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is cuda, but PyTorch finds no GPU; install a CUDA build, or set device=auto")
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
