"""Judges a sentence by a linear model of the speaker's inner states as it wrote."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dialogue.models.adapters import read_adapter
from dialogue.replies.speaker import Draft

DOUBTS = 4  # The first of the features.


class Judgement(NamedTuple):
    apt: float
    specific: float  # Apt, and it shows that the particular thing was understood.


class Critic:
    """It fits only the speaker whose sentences it learnt from."""

    def __init__(self, weights: Path) -> None:
        self._tensors, _ = read_adapter(weights)
        if "weight" not in self._tensors:
            raise ValueError(f"weights.critic: {weights} was not written by `harken train critic`")

    def judge(self, draft: Draft) -> Judgement:
        weight, bias = self._tensors["weight"], self._tensors["bias"]
        if len(found := features(draft)) != weight.shape[1]:
            raise ValueError("weights.critic was trained for another speaker; run `harken train critic` for this one")
        return Judgement(*(weight @ found + bias).sigmoid().tolist())


def features(draft: Draft) -> Tensor:
    """The speaker's doubts, its mean state, and its state at the end."""
    likelihoods, states = torch.tensor(draft.log_probabilities), normalize(torch.stack(draft.states), dim=1)
    doubts = torch.stack([likelihoods.mean(), likelihoods[1:].min(), likelihoods[0], likelihoods.sum()])
    return torch.cat([doubts, states.mean(0), states[-1]])
