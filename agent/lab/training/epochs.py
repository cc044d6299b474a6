"""Runs training epoch by epoch, keeps the best one, and survives interruption."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm


@dataclass(frozen=True)
class Resume:
    """Where progress is kept, and a fingerprint of the data and options that it belongs to."""

    path: Path
    fingerprint: str


def run_epochs(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    epochs: int,
    losses_of: Callable[[int], Iterable[Tensor]],
    merit: Callable[[], float] | None = None,
    resume: Resume | None = None,
    title: str | None = None,
) -> None:
    """Take a step on each loss of each epoch. `model` ends at the epoch of the highest `merit`, or else at the last."""
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    best: dict[str, Tensor] = {}
    done, best_merit = 0, -math.inf
    if resume and resume.path.exists():
        done, best_merit = _restore(resume, weights, best, optimizer)
    progress = tqdm(range(done, epochs), title, epochs, initial=done, disable=title is None)
    for epoch in progress:
        model.train()
        total, steps = 0.0, 0
        for loss in losses_of(epoch):
            loss.backward()
            nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            total, steps = total + loss.item(), steps + 1
        model.eval()
        with torch.no_grad():
            score = merit() if merit else float(epoch)
        if score > best_merit:
            best_merit, best = score, {name: weight.detach().clone() for name, weight in weights.items()}
        progress.set_postfix(loss=f"{total / max(steps, 1):.3f}", refresh=False)
        if resume:
            _store(resume, epoch + 1, best_merit, weights, best, optimizer)
    model.eval()
    model.load_state_dict(best, strict=False)


def _store(
    resume: Resume,
    done: int,
    best_merit: float,
    weights: dict[str, nn.Parameter],
    best: dict[str, Tensor],
    optimizer: torch.optim.Optimizer,
) -> None:
    tensors = {f"best/{name}": weight for name, weight in best.items()}
    for name, weight in weights.items():
        tensors[f"now/{name}"] = weight.detach().clone()
        tensors |= {f"{key}/{name}": value for key, value in optimizer.state[weight].items()}
    facts = {"format": 1, "fingerprint": resume.fingerprint, "done": done, "best_merit": best_merit}
    resume.path.parent.mkdir(parents=True, exist_ok=True)
    partial = resume.path.with_suffix(".partial")
    save_file(tensors, partial, {"harken": json.dumps(facts)})
    partial.replace(resume.path)


def _restore(
    resume: Resume, weights: dict[str, nn.Parameter], best: dict[str, Tensor], optimizer: torch.optim.Optimizer
) -> tuple[int, float]:
    with safe_open(resume.path, "pt") as file:
        facts = json.loads(file.metadata()["harken"])
        if facts["fingerprint"] != resume.fingerprint:
            raise ValueError(f"{resume.path} is from other data or options; remove it or choose another --out")
        for entry in file.keys():  # noqa: SIM118
            key, name = entry.split("/")
            tensor = file.get_tensor(entry).clone()
            if key == "now":
                weights[name].data.copy_(tensor)
            elif key == "best":
                best[name] = tensor
            else:
                optimizer.state[weights[name]][key] = tensor if key == "step" else tensor.to(weights[name].device)
    return facts["done"], facts["best_merit"]
