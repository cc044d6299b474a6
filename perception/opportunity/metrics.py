"""F1 and confusion for the three labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from perception.opportunity import LABELS


@dataclass(frozen=True)
class Confusion:
    counts: list[list[int]]  # Rows are the true labels and columns the predicted, in the order of LABELS.

    @classmethod
    def of(cls, truths: Sequence[str], predictions: Sequence[str]) -> "Confusion":
        pairs = list(zip(truths, predictions, strict=True))
        return cls([[pairs.count((truth, prediction)) for prediction in LABELS] for truth in LABELS])

    @property
    def n(self) -> int:
        return sum(map(sum, self.counts))

    @property
    def micro_f1(self) -> float:
        """Over all three labels, which makes it equal to accuracy."""
        return sum(row[index] for index, row in enumerate(self.counts)) / max(self.n, 1)

    @property
    def macro_f1(self) -> float:
        scores = [
            2 * row[index] / max(sum(row) + sum(other[index] for other in self.counts), 1)
            for index, row in enumerate(self.counts)
        ]
        return sum(scores) / len(scores)

    @property
    def polarity_confusion(self) -> float:
        """The share of all cases in which negative was taken for positive, or the reverse."""
        return (self.counts[0][1] + self.counts[1][0]) / max(self.n, 1)

    def figures(self) -> dict[str, float]:
        return {
            "micro_f1": round(self.micro_f1, 3),
            "macro_f1": round(self.macro_f1, 3),
            "polarity_confusion": round(self.polarity_confusion, 3),
            "n": self.n,
        }
