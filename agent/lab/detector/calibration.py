"""Fits a detector's temperature and threshold."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from perception.opportunity import LABELS
from perception.opportunity.calibration import Calibration

NONE = LABELS.index("none")
THRESHOLDS = [round(0.4 + 0.01 * step, 2) for step in range(60)]
MAX_POLARITY_CONFUSION = 0.02


def calibrate(logits: Tensor, labels: Tensor) -> Calibration:
    """Fit on held-out examples, weighing the classes equally.

    The threshold is the most accurate of those that rarely confuse negative with positive.
    """
    class_weights = 1 / labels.bincount(minlength=len(LABELS)).clamp(min=1)
    weights = class_weights[labels] / class_weights[labels].sum()
    temperature = min(
        (step / 20 for step in range(10, 101)), key=lambda t: float(cross_entropy(logits / t, labels, class_weights))
    )
    confidence, polarity = (logits / temperature).softmax(1)[:, :NONE].max(1)
    curve, merits = [], []
    for threshold in THRESHOLDS:
        chosen = torch.where(confidence >= threshold, polarity, NONE)
        right, empathetic = chosen == labels, chosen != NONE
        confusion = float(weights[empathetic & ~right & (labels != NONE)].sum())
        merits.append((-max(confusion, MAX_POLARITY_CONFUSION), float(weights[right].sum()), threshold))
        if empathetic.any():
            curve.append([threshold, round(float(weights[empathetic & right].sum() / weights[empathetic].sum()), 3)])
    return Calibration(temperature, max(merits)[2], curve)
