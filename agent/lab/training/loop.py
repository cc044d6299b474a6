"""The one training loop, and the usual way to tune a transformer on it."""

import hashlib
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm import tqdm

from agent.lab.training.adapters import trainable_state
from agent.lab.training.checkpoints import Checkpoint, Progress
from agent.lab.training.int8 import frozen_in_int8
from agent.models.hardware import has_bfloat16

Example = TypeVar("Example")
CHECKPOINT_EVERY_S = 120


@dataclass(frozen=True)
class Schedule:
    epochs: float
    learning_rate: float
    batch_size: int
    seed: int = 0


def run_steps(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    learning_rates: Sequence[float],
    loss_at: Callable[[int], Tensor],
    seed: int,
    checkpoint: Checkpoint | None,
    score: Callable[[], float] | None = None,
    score_every: int = 1,
) -> None:
    """Take a step at each learning rate. `model` ends at its highest `score`, or else at the last step."""
    steps, weights = len(learning_rates), trainable_state(model)
    progress = checkpoint.restore(weights, optimizer) if checkpoint else Progress()
    # Accelerate holds one device and one precision for a whole process, so both are left to the caller.
    accelerator = Accelerator(device_placement=False)
    stepper = accelerator.prepare(optimizer)
    saved_at, mean_loss = time.monotonic(), None
    bar = tqdm(
        range(progress.step, steps), "Training", steps, initial=progress.step, mininterval=5, disable=not checkpoint
    )
    # Seeding every kind of device takes as long as a small model's step.
    reseed = torch.manual_seed if next(model.parameters()).is_cuda else torch.default_generator.manual_seed
    model.train()
    for step in bar:
        reseed(seed * 1_000_003 + step)  # A resumed run draws the same dropout.
        optimizer.param_groups[0]["lr"] = learning_rates[step]
        loss = loss_at(step)
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
        stepper.step()
        stepper.zero_grad()
        progress.step = step + 1
        mean_loss = loss.item() if mean_loss is None else 0.97 * mean_loss + 0.03 * loss.item()
        bar.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
        if score and progress.step % score_every == 0:
            model.eval()
            if (scored := score()) > progress.best_score:
                progress.best_score, progress.best = scored, {name: weight.clone() for name, weight in weights.items()}
            model.train()
        if checkpoint and (time.monotonic() - saved_at > CHECKPOINT_EVERY_S or progress.step == steps):
            checkpoint.save(progress, weights, optimizer)
            saved_at = time.monotonic()
    model.eval().load_state_dict(progress.best, strict=False)


def fit(
    model: nn.Module,
    examples: Sequence[Example],
    length: Callable[[Example], int],
    loss_of: Callable[[list[Example]], Tensor],
    schedule: Schedule,
    checkpoint: Path,
    base_name: str = "",
) -> None:
    """Tune `model` in place, going on from `checkpoint` if it belongs to the same examples, schedule and base."""
    batches = _length_batches([length(example) for example in examples], schedule)
    warm_up = 0.04 * len(batches) + 1
    rates = [schedule.learning_rate * min((at + 1) / warm_up, 1 - at / len(batches)) for at in range(len(batches))]
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, weight_decay=0.01, fused=True)
    run = repr((schedule, examples, [tuple(weight.shape) for weight in weights])) + base_name
    with _frozen_in_bfloat16(model) as autocast, frozen_in_int8(model):
        loss_at = autocast(lambda step: loss_of([examples[index] for index in batches[step]]))
        resumable = Checkpoint(checkpoint, hashlib.sha256(run.encode()).hexdigest())
        run_steps(model, optimizer, rates, loss_at, schedule.seed, resumable)


def _length_batches(lengths: Sequence[int], schedule: Schedule) -> list[list[int]]:
    """Shuffled batches of similar length, because padding is wasted work on a CPU."""
    rng = random.Random(schedule.seed)
    wanted = max(1, round(schedule.epochs * len(lengths) / schedule.batch_size))
    batches: list[list[int]] = []
    for _ in range(math.ceil(schedule.epochs)):
        order = sorted(range(len(lengths)), key=lambda index: lengths[index] + rng.uniform(0, 3))
        epoch = [order[start : start + schedule.batch_size] for start in range(0, len(order), schedule.batch_size)]
        rng.shuffle(epoch)
        batches += epoch
    if not batches:
        raise ValueError("there are no examples to train on; check the data")
    return batches[:wanted]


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
