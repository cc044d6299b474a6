"""F1 and confusion for the three labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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


def f1_intervals(
    people: Sequence[str], truths: Sequence[str], predictions: Sequence[str], seed: int, draws: int = 2000
) -> dict[str, list[float]]:
    """95% intervals from resampling people, whose instances are not independent."""
    rows = {person: row for row, person in enumerate(sorted(set(people)))}
    by_person = np.zeros((len(rows), len(LABELS), len(LABELS)), int)
    for person, truth, prediction in zip(people, truths, predictions, strict=True):
        by_person[rows[person], LABELS.index(truth), LABELS.index(prediction)] += 1
    drawn = np.random.default_rng(seed).integers(len(rows), size=(draws, len(rows)))
    samples = [Confusion(by_person[draw].sum(0).tolist()) for draw in drawn]
    return {
        f"{kind}_interval": np.percentile([getattr(item, f"{kind}_f1") for item in samples], [2.5, 97.5])
        .round(3)
        .tolist()
        for kind in ("micro", "macro")
    }
