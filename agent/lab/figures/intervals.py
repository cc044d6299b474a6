"""Figures with their 95% confidence intervals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from perception.opportunity import LABELS

RESAMPLES = 2000
Estimate = dict[str, float]


def mean_with_interval(values: Sequence[float], seed: int) -> Estimate:
    """A percentile bootstrap. For a paired comparison, give it the differences."""
    array = np.array(values, float)
    return _estimate(array.mean(), *_interval(array, np.mean, seed))


def jackknife(replies: Sequence[str], measure: Callable[[Sequence[str]], float]) -> Estimate:
    """For a measure of variety, which a bootstrap's repeated rows would drag down."""
    whole = measure(replies)
    without = [measure([*replies[:at], *replies[at + 1 :]]) for at in range(len(replies))]
    margin = 1.96 * float(np.sqrt((len(replies) - 1) * np.var(without)))
    return _estimate(whole, whole - margin, whole + margin)


def f1_intervals(
    people: Sequence[str], truths: Sequence[str], predictions: Sequence[str], seed: int
) -> dict[str, list[float]]:
    """From resampling people, whose instances are not independent."""
    names, rows = np.unique(people, return_inverse=True)
    by_person = np.zeros((len(names), len(LABELS), len(LABELS)))
    for row, truth, prediction in zip(rows, truths, predictions, strict=True):
        by_person[row, LABELS.index(truth), LABELS.index(prediction)] += 1

    def micro_and_macro(drawn: Any) -> list[float]:
        # From counts, as thousands of calls of scikit-learn's F1 would take longer than fitting a model.
        counts = by_person[drawn].sum(0)
        by_label = 2 * counts.diagonal() / (counts.sum(0) + counts.sum(1)).clip(1)
        return [counts.trace() / counts.sum(), by_label.mean()]

    micro, macro = np.round(_interval(np.arange(len(names)), micro_and_macro, seed), 3).T.tolist()
    return {"micro_interval": micro, "macro_interval": macro}


def describe(estimate: Estimate, scale: float = 1, digits: int = 2) -> str:
    value, low, high = (f"{scale * estimate[key]:.{digits}f}" for key in ("value", "low", "high"))
    return f"{value} [{low}, {high}]"


def _estimate(value: float, low: float, high: float) -> Estimate:
    return {"value": round(float(value), 4), "low": round(float(low), 4), "high": round(float(high), 4)}


def _interval(sample: Any, statistic: Callable[[Any], Any], seed: int) -> Any:
    if len(sample) == 1:  # SciPy needs two.
        return statistic(sample), statistic(sample)
    options = {"n_resamples": RESAMPLES, "method": "percentile", "vectorized": False}
    return bootstrap((sample,), statistic, rng=seed, **options).confidence_interval
