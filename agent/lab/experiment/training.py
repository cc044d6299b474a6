"""Trains the paper's models, all parts jointly, on labelled instances."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from sklearn.model_selection import PredefinedSplit
from torch import Tensor
from torch.nn.functional import cross_entropy

from agent.lab.training.checkpoints import Checkpoint
from agent.lab.training.loop import run_steps
from perception.opportunity import LABELS
from perception.opportunity.network import Architecture, FusionNetwork, Standardise
from perception.opportunity.signals import NO_SIGNALS, STEPS_PER_S, Signals

HELD_OUT_SHARE = 0.2
SCALE_EXAMPLES = 300


@dataclass(frozen=True)
class Preset:
    epochs: int
    learning_rate: float
    batch_size: int
    audio_stack: int
    crop_s: float | None
    unanimous_weight: float  # Of an instance on which all raters agree, against 1 for the others.


PRESETS = {
    "paper": Preset(epochs=100, learning_rate=1e-4, batch_size=32, audio_stack=1, crop_s=90, unanimous_weight=1),
    "quick": Preset(epochs=20, learning_rate=1e-3, batch_size=32, audio_stack=4, crop_s=None, unanimous_weight=2),
}


@dataclass(frozen=True)
class Example:
    person: str
    label: str
    text: Tensor | None
    signals: Signals | None
    unanimous: bool = False


class Fold(NamedTuple):
    train: list[int]
    test: list[int]


def split_people(people: Sequence[str], parts: int, seed: int) -> list[Fold]:
    """People are dealt out here, and not by GroupKFold, as a stored experiment resumes only on the same folds."""
    shuffled = sorted(set(people))
    random.Random(seed).shuffle(shuffled)
    splitter = PredefinedSplit([shuffled.index(person) % parts for person in people])
    return [Fold(train.tolist(), test.tolist()) for train, test in splitter.split()]


def hold_out(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and those of a fifth of the people, which choose the epoch."""
    train, held = split_people([example.person for example in examples], round(1 / HELD_OUT_SHARE), seed)[0]
    if not train:
        raise ValueError("training needs labelled instances from at least two people; give more interviews")
    return [examples[row] for row in train], [examples[row] for row in held]


def train_network(
    architecture: Architecture,
    examples: Sequence[Example],
    preset: Preset,
    seed: int,
    device: str,
    checkpoint: Checkpoint | None = None,
) -> FusionNetwork:
    train, held = hold_out(examples, seed)
    torch.manual_seed(seed)
    network = FusionNetwork(architecture)
    sample = [
        item.signals for item in random.Random(seed).sample(train, min(len(train), SCALE_EXAMPLES)) if item.signals
    ]
    if architecture.audio_width:
        _measure(network.audio_scale, [signals.audio[signals.has_audio] for signals in sample])
    if architecture.face_width:
        _measure(network.face_scale, [signals.face[signals.has_face] for signals in sample])
    network.to(device)
    labels = label_indices(train)
    class_weights = len(labels) / len(LABELS) / labels.bincount(minlength=len(LABELS)).clamp(min=1)
    weights = class_weights[labels] * torch.tensor([preset.unanimous_weight if e.unanimous else 1.0 for e in train])

    rng, batches = random.Random(seed), []
    for _ in range(preset.epochs):
        # Roughly by length, as a batch costs what its longest instance does.
        order = sorted(range(len(train)), key=lambda row: len(train[row].signals or "-") * rng.uniform(1, 2))
        epoch = [order[start : start + preset.batch_size] for start in range(0, len(order), preset.batch_size)]
        batches += rng.sample(epoch, len(epoch))

    def loss_at(step: int) -> Tensor:
        rows = batches[step]
        logits = _logits(network, [train[row] for row in rows], preset, random.Random(f"{seed}/{step}"))
        return (cross_entropy(logits, labels[rows].to(device), reduction="none") * weights[rows].to(device)).mean()

    def micro_f1() -> float:
        return float((predict(network, held, preset).argmax(1) == label_indices(held)).float().mean())

    optimizer, rates = torch.optim.Adam(network.parameters(), fused=True), [preset.learning_rate] * len(batches)
    run_steps(network, optimizer, rates, loss_at, seed, checkpoint, micro_f1, len(batches) // preset.epochs)
    return network


@torch.no_grad()
def predict(network: FusionNetwork, examples: Sequence[Example], preset: Preset) -> Tensor:
    starts = range(0, len(examples), preset.batch_size)
    return torch.cat([_logits(network, examples[at : at + preset.batch_size], preset, None).cpu() for at in starts])


def label_indices(examples: Sequence[Example]) -> Tensor:
    return torch.tensor([LABELS.index(example.label) for example in examples])


def crop(signals: Signals, crop_s: float | None, rng: random.Random | None) -> Signals:
    """At random in training, and in the middle otherwise."""
    spare = 0 if crop_s is None else max(0, len(signals) - round(crop_s * STEPS_PER_S))
    start = rng.randint(0, spare) if rng else spare // 2
    return signals[start : len(signals) - spare + start]


def _logits(network: FusionNetwork, batch: Sequence[Example], preset: Preset, rng: random.Random | None) -> Tensor:
    text, signals = None, None
    if network.architecture.text_width:
        text = torch.stack([example.text for example in batch if example.text is not None]).to(network.bias.device)
    if network.reads_signals:
        signals = network.batch([crop(example.signals or NO_SIGNALS, preset.crop_s, rng) for example in batch])
    logits: Tensor = network(text, signals)
    return logits


def _measure(scale: Standardise, parts: Sequence[np.ndarray]) -> None:
    if rows := [part.reshape(-1, part.shape[-1]) for part in parts if part.size]:
        scale.measure(torch.from_numpy(np.concatenate(rows)))
