"""Figures with their 95% confidence intervals."""

from collections.abc import Callable, Sequence

import numpy as np

from perception.opportunity import LABELS
from perception.opportunity.metrics import Confusion

RESAMPLES = 2000
Estimate = dict[str, float]


def mean_with_interval(values: Sequence[float], seed: int) -> Estimate:
    """A percentile bootstrap. For a paired comparison, give it the differences."""
    array, rng = np.array(values, float), np.random.default_rng(seed)
    low, high = np.percentile([rng.choice(array, len(array)).mean() for _ in range(RESAMPLES)], [2.5, 97.5])
    return _estimate(array.mean(), low, high)


def jackknife(replies: Sequence[str], measure: Callable[[Sequence[str]], float]) -> Estimate:
    """For a measure of variety, which a bootstrap's repeated rows would drag down."""
    whole = measure(replies)
    without = [measure([*replies[:at], *replies[at + 1 :]]) for at in range(len(replies))]
    margin = 1.96 * float(np.sqrt((len(replies) - 1) * np.var(without)))
    return _estimate(whole, whole - margin, whole + margin)


def describe(estimate: Estimate, scale: float = 1, digits: int = 2) -> str:
    value, low, high = (f"{scale * estimate[key]:.{digits}f}" for key in ("value", "low", "high"))
    return f"{value} [{low}, {high}]"


def _estimate(value: float, low: float, high: float) -> Estimate:
    return {"value": round(float(value), 4), "low": round(float(low), 4), "high": round(float(high), 4)}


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
