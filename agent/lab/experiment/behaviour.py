"""The paper's behaviour analysis: a one-way ANOVA of each feature by class, and box plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import f_oneway

from perception.opportunity import LABELS

PLOTS_A_GROUP = 5
COLOURS = ("#7f9bdb", "#f0b43c", "#dfe2e0")


@dataclass(frozen=True)
class Effect:
    group: str
    feature: str
    f: float
    p: float
    values: list[list[float]]  # By label.


def analyse(group: str, labels: Sequence[str], rows: Sequence[Mapping[str, float]]) -> list[Effect]:
    """Strongest first. An instance that lacks a feature is left out of its test."""
    effects = []
    for feature in sorted({name for row in rows for name in row}):
        pairs = [(label, row[feature]) for label, row in zip(labels, rows, strict=True) if feature in row]
        values = [[value for label, value in pairs if label == wanted] for wanted in LABELS]
        tested = [part for part in values if len(part) > 1]
        if len(tested) > 1 and any(np.ptp(part) for part in tested):
            result = f_oneway(*tested)
            effects.append(Effect(group, feature, float(result.statistic), float(result.pvalue), values))
    return sorted(effects, key=lambda effect: -effect.f)


def plot(groups: Mapping[str, Sequence[Effect]], path: Path) -> None:
    figure = Figure(figsize=(3 * PLOTS_A_GROUP, 3 * len(groups)), layout="constrained")
    figure.suptitle("The features that differ most by class: one-way ANOVA over instances, p not corrected")
    for row, (group, effects) in zip(
        figure.subplots(len(groups), PLOTS_A_GROUP, squeeze=False), groups.items(), strict=True
    ):
        for axes, effect in zip(row, effects, strict=False):
            boxes = axes.boxplot(effect.values, tick_labels=LABELS, patch_artist=True, medianprops={"color": "black"})
            for box, colour in zip(boxes["boxes"], COLOURS, strict=True):
                box.set_facecolor(colour)
            axes.set_title(f"{effect.feature}\nF = {effect.f:.1f}, p = {effect.p:.2g}", fontsize=10, parse_math=False)
        for axes in row[len(effects) :]:
            axes.set_axis_off()
        row[0].set_ylabel(group)
        if not effects:
            row[0].set_title(f"{group}: nothing to test", fontsize=10)
    figure.savefig(path, dpi=110)
