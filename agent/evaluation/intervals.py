"""Figures with their 95% confidence intervals."""

from collections.abc import Callable, Sequence

import numpy as np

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
