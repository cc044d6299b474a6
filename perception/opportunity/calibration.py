"""From logits to honest probabilities, and from probabilities to a label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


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
