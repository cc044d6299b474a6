"""The resumable training loop that the dialogue models share."""

import hashlib
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn
from tqdm import tqdm

from agent.lab.training.adapters import trainable_state
from agent.models.hardware import has_bfloat16

Example = TypeVar("Example")
CHECKPOINT_EVERY_S = 120


@dataclass(frozen=True)
class Schedule:
    epochs: float
    learning_rate: float
    batch_size: int
    seed: int = 0


def length_batches(lengths: Sequence[int], schedule: Schedule) -> list[list[int]]:
    """Shuffled batches of similar length, because padding is wasted work on a CPU."""
    rng = random.Random(schedule.seed)
    wanted = round(schedule.epochs * len(lengths) / schedule.batch_size)
    batches: list[list[int]] = []
    while len(batches) < max(wanted, 1):
        order = sorted(range(len(lengths)), key=lambda index: lengths[index] + rng.uniform(0, 3))
        epoch = [order[start : start + schedule.batch_size] for start in range(0, len(order), schedule.batch_size)]
        rng.shuffle(epoch)
        batches += epoch
    return batches[: max(wanted, 1)]


def fit(
    model: nn.Module,
    examples: Sequence[Example],
    length: Callable[[Example], int],
    loss_of: Callable[[list[Example]], torch.Tensor],
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """Train `model` in place, going on from `checkpoint` if it belongs to the same examples and schedule."""
    batches = length_batches([length(example) for example in examples], schedule)
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), schedule.learning_rate, weight_decay=0.01, fused=True)
    shapes = [tuple(weight.shape) for weight in weights.values()]
    run = hashlib.sha256(repr((schedule, examples, shapes)).encode()).hexdigest()
    done = _resume(checkpoint, run, weights, optimizer)
    saved_at = time.monotonic()
    mean_loss = None
    model.train()
    progress = tqdm(range(done, len(batches)), "Training", len(batches), initial=done, mininterval=5)
    with _frozen_in_bfloat16(model) as autocast:
        for step in progress:
            torch.manual_seed(schedule.seed * 1_000_003 + step)  # A resumed run draws the same dropout.
            warm_up, decay = (step + 1) / (0.04 * len(batches) + 1), 1 - step / len(batches)
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * min(warm_up, decay)
            with autocast:
                loss = loss_of([examples[index] for index in batches[step]])
            loss.backward()
            nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            mean_loss = loss.item() if mean_loss is None else 0.97 * mean_loss + 0.03 * loss.item()
            progress.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S or step + 1 == len(batches):
                _save(checkpoint, run, step + 1, model, optimizer)
                saved_at = time.monotonic()
    model.eval()


@contextmanager
def _frozen_in_bfloat16(model: nn.Module) -> Iterator[torch.autocast]:
    """Where the hardware has it, this trains about three times as fast. What is learnt stays in float32."""
    device_type = next(model.parameters()).device.type
    enabled = has_bfloat16(device_type)
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear)] if enabled else []
    frozen = [(weight, weight.data) for layer in layers for weight in layer.parameters() if not weight.requires_grad]
    for weight, exact in frozen:
        weight.data = exact.bfloat16()
    try:
        yield torch.autocast(device_type, torch.bfloat16, enabled=enabled)
    finally:
        for weight, exact in frozen:
            weight.data = exact


def _save(path: Path, run: str, step: int, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    tensors = trainable_state(model)
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{key}": value for key, value in moments.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"format": "1", "run": run, "step": str(step)})
    partial.replace(path)


def _resume(path: Path, run: str, weights: dict[str, nn.Parameter], optimizer: torch.optim.Optimizer) -> int:
    if not path.exists():
        return 0
    with safe_open(path, "pt") as file:
        if file.metadata()["run"] != run:
            raise ValueError(f"{path} belongs to a run with other data or options; remove it or choose another --out")
        state = optimizer.state_dict()
        for name in file.keys():  # noqa: SIM118
            if name in weights:
                weights[name].data.copy_(file.get_tensor(name))
            else:
                _, index, key = name.split("/")
                state["state"].setdefault(int(index), {})[key] = file.get_tensor(name).clone()
        optimizer.load_state_dict(state)
        return int(file.metadata()["step"])
