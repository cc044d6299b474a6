"""Fits the ending judge, and measures it against a fixed timeout."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import lognorm

from agent.lab.endings.pauses import Pause
from dialogue.endings.judge import BUCKETS, FORMAT_VERSION, EndingJudge, features

SHRINKAGE = 1.0
ITERATIONS = 60
# The transcripts have no times, so the length of a pause inside a turn is assumed: median 0.5 s, a tenth over 1.4 s.
PAUSE_LENGTHS = lognorm(0.8, scale=0.5)


def train_endings(pauses: Sequence[Pause], out: Path) -> int:
    """A logistic regression of breaks inside a sentence against sentence ends. Returns how many it saw."""
    usable = [pause for pause in pauses if pause.closed or pause.kind in ("hesitation", "mid_sentence")]
    slots = np.array([features(pause.said) for pause in usable])
    unfinished = np.array([not pause.closed for pause in usable], float)
    importance = np.where(unfinished, 0.5 / unfinished.mean(), 0.5 / (1 - unfinished.mean()))

    def loss_and_gradient(weights: Any) -> tuple[float, Any]:
        logits = weights[slots].sum(1)
        loss = (importance * (np.logaddexp(0, logits) - unfinished * logits)).sum()
        errors = np.repeat(importance * (expit(logits) - unfinished), slots.shape[1])
        gradient = np.bincount(slots.ravel(), errors, BUCKETS)
        return loss + SHRINKAGE * (weights**2).sum(), gradient + 2 * SHRINKAGE * weights

    fitted = minimize(
        loss_and_gradient, np.zeros(BUCKETS), jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    save_file({"endings": fitted.x.astype(np.float16)}, out, {"format": str(FORMAT_VERSION)})
    return len(usable)


def add_timing(weights: Path, timing: Any) -> None:
    save_file(load_file(weights) | {"timing": timing}, weights, {"format": str(FORMAT_VERSION)})


def score_endings(judge: EndingJudge, pauses: Sequence[Pause], shortest_s: float, longest_s: float) -> dict[str, Any]:
    """From words alone, beside two fixed timeouts: the shortest wait, and the judge's own mean wait at a turn's end."""
    waits = {
        kind: np.array([judge.from_words(pause.said) for pause in pauses if pause.kind == kind])
        * (longest_s - shortest_s)
        + shortest_s
        for kind in ("turn_end", "hesitation", "between_sentences")
    }

    def figures(by_kind: dict[str, Any]) -> dict[str, float]:
        return {
            "median_wait_s": round(float(np.median(by_kind["turn_end"])), 2),
            "mean_wait_s": round(float(np.mean(by_kind["turn_end"])), 2),
            "hesitations_cut": round(float(np.mean(PAUSE_LENGTHS.sf(by_kind["hesitation"]))), 3),
            "between_sentences_cut": round(float(np.mean(PAUSE_LENGTHS.sf(by_kind["between_sentences"]))), 3),
        }

    return {
        "n": {kind: len(found) for kind, found in waits.items()},
        "from_meaning": figures(waits),
        "fixed_shortest": figures(dict.fromkeys(waits, shortest_s)),
        "fixed_same_mean": figures(dict.fromkeys(waits, waits["turn_end"].mean())),
    }
