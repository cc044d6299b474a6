"""F1 and confusion for the three labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from perception.opportunity import LABELS


@dataclass(frozen=True)
class Confusion:
    counts: list[list[int]]  # Rows are the true labels and columns the predicted, in the order of LABELS.
    micro_f1: float  # Over all three labels, which makes it equal to accuracy.
    macro_f1: float

    @classmethod
    def of(cls, truths: Sequence[str], predictions: Sequence[str]) -> "Confusion":
        from sklearn.metrics import confusion_matrix, f1_score  # Here, so that the server never loads it.

        micro, macro = (
            float(f1_score(truths, predictions, labels=LABELS, average=kind, zero_division=0))
            for kind in ("micro", "macro")
        )
        return cls(confusion_matrix(truths, predictions, labels=LABELS).tolist(), micro, macro)

    @property
    def n(self) -> int:
        return sum(map(sum, self.counts))

    @property
    def polarity_confusion(self) -> float:
        """The share of all cases in which negative was taken for positive, or the reverse."""
        return (self.counts[0][1] + self.counts[1][0]) / self.n

    def figures(self) -> dict[str, float]:
        return {
            "micro_f1": round(self.micro_f1, 3),
            "macro_f1": round(self.macro_f1, 3),
            "polarity_confusion": round(self.polarity_confusion, 3),
            "n": self.n,
        }
