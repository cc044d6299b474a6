"""Fits the wait to real pauses: few answers talked over, for little waiting at their ends."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from agent.lab.endings.answers import Answer
from agent.settings.schema import TurnSettings
from dialogue.endings.judge import EndingJudge, is_complete_in_itself

TALK_OVERS_PER_S = 0.3  # What a second of waiting costs.
SHORT_ANSWER_WEIGHT = 0.1  # At more, the first pauses of long answers are cut.
SHRINKAGE = 5.0
SOFTNESS = 0.2  # In log seconds. It makes a talk-over a smooth function of the wait.
MEDIAN_WAIT_S = 1.9


def fit_timing(judge: EndingJudge, answers: Sequence[Answer], turns: TurnSettings) -> Any:
    """A bias and a weight for each cue."""
    shortest_s, longest_s = turns.wait_s(0), turns.wait_s(1)
    if not shortest_s < MEDIAN_WAIT_S < longest_s:
        raise ValueError(f"to train, turns.end_of_turn_s and turns.patience_s must lie either side of {MEDIAN_WAIT_S}")
    rows = [
        (length_s, answer.is_long, judge.unfinished(pause.text), *judge.cues(pause))
        for answer in answers
        for pause, length_s in zip(answer.pauses, [*answer.lengths_s, np.inf], strict=True)
        if not is_complete_in_itself(pause)
    ]
    table = np.array(rows)
    (lengths_s, is_long, unfinished), cues = table[:, :3].T, table[:, 3:]
    mean, spread, is_end = cues.mean(0), cues.std(0) + 1e-6, np.isinf(lengths_s)
    scaled = np.column_stack([np.ones(len(cues)), (cues - mean) / spread])
    costs = TALK_OVERS_PER_S * np.where(is_long, 1, SHORT_ANSWER_WEIGHT)[is_end]

    def waits_s(weights: Any) -> Any:
        return shortest_s + (longest_s - shortest_s) * expit(scaled @ weights)

    def loss(weights: Any) -> Any:
        waits = waits_s(weights)
        margins = np.log(waits[~is_end] / lengths_s[~is_end]) / SOFTNESS
        return expit(-margins).sum() + costs @ waits[is_end] + SHRINKAGE * (weights[1:] ** 2).sum()

    # Every cue is a reason to wait longer. Left free, the fit gives up on whoever pauses most.
    slopes = minimize(loss, np.zeros(scaled.shape[1]), bounds=[(None, None)] + [(0, None)] * len(mean)).x[1:]

    def over_the_median_s(bias: float) -> Any:
        waits = np.maximum(waits_s(np.r_[bias, slopes]), shortest_s + (longest_s - shortest_s) * unfinished)
        return np.median(waits[is_end & (is_long == 1)]) - MEDIAN_WAIT_S

    return np.r_[brentq(over_the_median_s, -20, 20) - slopes @ (mean / spread), slopes / spread]
