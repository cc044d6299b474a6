"""Trains the learnt half of the risk check."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from agent.lab.risk.examples import Example
from agent.lab.training.adapters import ENCODER_RANK, add_lora_on_top, load_adapter, save_adapter
from agent.lab.training.loop import Schedule, fit
from dialogue.risk.classifier import RiskClassifier
from dialogue.risk.levels import DANGERS, WISHES

SCHEDULE = Schedule(epochs=2, learning_rate=7e-4, batch_size=24)
ADAPTED_LAYERS = 6
DETAIL_WEIGHT = 0.7
UNKNOWN = -100


def train_risk(
    base: Path, examples: Sequence[Example], out: Path, schedule: Schedule, device: str, start: Path | None
) -> RiskClassifier:
    classifier = RiskClassifier(base, None, device)
    add_lora_on_top(classifier.encoder, ENCODER_RANK, ADAPTED_LAYERS, schedule.seed)
    if start:
        load_adapter(classifier, start)

    def loss_of(batch: list[Example]) -> Tensor:
        logits = classifier.logits([item.question for item in batch], [list(item.words) for item in batch])
        denial = torch.stack([torch.zeros_like(logits.denial), logits.denial], 1)
        details = (
            _choice_loss(logits.danger, DANGERS, [item.danger for item in batch])
            + _choice_loss(logits.wish, ("none", *WISHES), [item.wish for item in batch])
            + _choice_loss(denial, (False, True), [item.denies for item in batch])
        )
        targets = logits.risk.new_tensor([item.risk for item in batch])
        return binary_cross_entropy_with_logits(logits.risk, targets) + DETAIL_WEIGHT * details

    def length(item: Example) -> int:
        return len(item.words) + min(len((item.question or "").split()), 30)

    fit(classifier, examples, length, loss_of, schedule, out.with_suffix(".checkpoint"))
    save_adapter(classifier, out)
    return classifier


def _choice_loss(logits: Tensor, choices: Sequence[object], wanted: Sequence[object]) -> Tensor:
    targets = torch.tensor([UNKNOWN if item is None else choices.index(item) for item in wanted], device=logits.device)
    return cross_entropy(logits, targets, ignore_index=UNKNOWN, reduction="sum") / len(wanted)
