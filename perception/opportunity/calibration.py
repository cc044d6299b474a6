"""From logits to honest probabilities, and from probabilities to a label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from perception.opportunity import LABELS

NONE = LABELS.index("none")
THRESHOLDS = [round(0.4 + 0.01 * step, 2) for step in range(60)]
MAX_POLARITY_CONFUSION = 0.02


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0
    threshold: float = 0.5
    # [threshold, precision on the two empathetic classes], measured on held-out training data.
    precision_curve: list[list[float]] = field(default_factory=list)

    def folded(self) -> "Calibration":
        """The same, for logits that have already been divided by the temperature."""
        return replace(self, temperature=1.0)

    def threshold_for(self, precision: float) -> float:
        """The lowest threshold that reached `precision` on held-out training data."""
        reached = [threshold for threshold, measured in self.precision_curve if measured >= precision]
        if not reached:
            best = max((measured for _, measured in self.precision_curve), default=0)
            raise ValueError(f"detector.precision is {precision}, but this detector reached at most {best}; lower it")
        return min(reached)


def choose_label(probabilities: Mapping[str, float], threshold: float) -> str:
    polarity = likelier_polarity(probabilities)
    return polarity if probabilities[polarity] >= threshold else "none"


def likelier_polarity(probabilities: Mapping[str, float]) -> str:
    return "positive" if probabilities["positive"] > probabilities["negative"] else "negative"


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
