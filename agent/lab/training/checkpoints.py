"""An unfinished run on disk, as safetensors. Accelerate's own checkpoints are pickles."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer


@dataclass
class Progress:
    step: int = 0
    best_score: float = -math.inf
    best: dict[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str  # A fingerprint of the data and options.

    def save(self, progress: Progress, weights: dict[str, Tensor], optimizer: Optimizer) -> None:
        # Copied, as a GRU's weights share one buffer on a GPU.
        tensors = {name: weight.clone() for name, weight in weights.items()}
        tensors |= {f"best/{name}": weight for name, weight in progress.best.items()}
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{key}": value for key, value in moments.items()}
        facts = {"format": "1", "run": self.run, "step": str(progress.step), "best_score": str(progress.best_score)}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        save_file(tensors, partial, facts)
        partial.replace(self.path)

    def restore(self, weights: dict[str, Tensor], optimizer: Optimizer) -> Progress:
        if not self.path.exists():
            return Progress()
        try:
            with safe_open(self.path, "pt") as file:
                facts = file.metadata() or {}
        except SafetensorError as error:
            raise ValueError(f"{self.path} is damaged ({error}); remove it or choose another --out") from error
        if facts.get("run") != self.run:
            raise ValueError(
                f"{self.path} belongs to a run with other data or options; remove it or choose another --out"
            )
        progress, state = Progress(int(facts["step"]), float(facts.get("best_score", "-inf"))), optimizer.state_dict()
        for entry, tensor in load_file(self.path).items():
            match entry.split("/"):
                case ["optimizer", index, key]:
                    state["state"].setdefault(int(index), {})[key] = tensor.clone()
                case ["best", name]:
                    progress.best[name] = tensor.clone()
                case _:
                    weights[entry].copy_(tensor)
        optimizer.load_state_dict(state)
        return progress
