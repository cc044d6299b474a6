"""Trains the critic on a speaker's own sentences about real answers, which were read and labelled."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from torch import Tensor
from tqdm import tqdm

from agent.lab.data.examples import DATA
from agent.lab.data.labelled import by_reference
from agent.models.loader import Models
from dialogue.models.adapters import FORMAT_VERSION
from dialogue.replies.critic import DOUBTS, features

READINGS = DATA / "readings.csv"
APT = ("specific", "apt")
HURTFUL_WEIGHT = 4
STRENGTH = 0.001  # scikit-learn's C. There are more states than sentences.
DOUBT_SCALE = 10  # So that the few doubts are held back less than the many states.
FOLDS = 5


class Read(NamedTuple):
    key: str
    features: Tensor
    reading: str


def retrace_readings(models: Models, data: Path | None) -> list[Read]:
    composer, found = models.composer, []
    for account, row in tqdm(list(by_reference(data, READINGS)), "Retracing"):
        context, _ = composer.context(account.question, account.text, row["kind"])
        draft = composer.speaker.retrace(context, row["sentence"])
        found.append(Read(account.key, features(draft), row["reading"]))
    return found


def train_critic(examples: Sequence[Read], out: Path) -> dict[str, Any]:
    """One model serves reflections and probes, as it judges probes better than one that saw only those."""
    inputs = torch.stack([item.features for item in examples])
    mean, scale = inputs.mean(0), 1 / inputs.std(0).clamp(min=1e-6)
    scale[:DOUBTS] *= DOUBT_SCALE
    fitted = [_fit(((inputs - mean) * scale).numpy(), examples, good) for good in (APT, APT[:1])]
    weight = torch.tensor(np.concatenate([model.coef_ for model, _ in fitted])).float() * scale
    bias = torch.tensor(np.concatenate([model.intercept_ for model, _ in fitted])).float() - weight @ mean
    save_file({"weight": weight, "bias": bias}, out, {"harken": json.dumps({"format": FORMAT_VERSION})})
    return {"n": len(examples), "auc_apt": fitted[0][1], "auc_specific": fitted[1][1]}


def _fit(inputs: Any, examples: Sequence[Read], good: Sequence[str]) -> tuple[Any, float]:
    """With its area under the curve on answers that it did not see."""
    targets, model = [item.reading in good for item in examples], LogisticRegression(C=STRENGTH, max_iter=500)
    weights = {"sample_weight": np.array([HURTFUL_WEIGHT if item.reading == "hurtful" else 1 for item in examples])}
    groups = [item.key for item in examples]
    unseen = cross_val_predict(
        model, inputs, targets, groups=groups, cv=GroupKFold(FOLDS), method="decision_function", params=weights
    )
    return model.fit(inputs, targets, **weights), round(float(roc_auc_score(targets, unseen)), 3)
