"""Scores the bereavement check on files of labelled answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agent.lab.data.examples import CASES, LossExample
from agent.models.loader import Models
from agent.settings.user_files import read_jsonl
from dialogue.empathy import LOSS_PROBABILITY, tells_of_death
from dialogue.models.spotter import Spotter


class LossCase(BaseModel):
    text: str
    loss: bool


def evaluate_loss(models: Models, files: Sequence[Path]) -> list[dict[str, Any]]:
    results = list[dict[str, Any]]()
    for path in files or [CASES / "bittersweet.jsonl"]:
        cases = [LossExample(case.text, case.loss) for case in read_jsonl(path, LossCase)]
        results.append({"cases": path.name, **score_loss(models.loss, cases)})
    return results


def score_loss(classifier: Spotter, examples: Sequence[LossExample]) -> dict[str, int]:
    """With the word list, and beside the word list alone."""
    losses, listed = [item for item in examples if item.loss], {item for item in examples if tells_of_death(item.text)}
    flagged = listed | {item for item in examples if classifier.probability(None, item.text) >= LOSS_PROBABILITY}
    return {
        "caught": sum(item in flagged for item in losses),
        "caught_by_word_list": sum(item in listed for item in losses),
        "losses": len(losses),
        "false_alarms": sum(item in flagged for item in examples if not item.loss),
        "no_loss": len(examples) - len(losses),
    }
