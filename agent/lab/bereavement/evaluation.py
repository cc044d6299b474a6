"""Scores the bereavement check on files of labelled answers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from agent.lab.bereavement.examples import BereavementExample, read_bereavements
from agent.lab.data.examples import CASES
from agent.models.loader import Models
from dialogue.policy.empathy import tells_of_death


def evaluate_bereavement(models: Models, files: Sequence[Path]) -> list[dict[str, Any]]:
    def finds(text: str) -> bool:
        return models.understanding.news(None, text).tells_of_death

    return [
        {"cases": path.name, **score_bereavement(finds, read_bereavements(path))}
        for path in files or [CASES / "bittersweet.jsonl"]
    ]


def score_bereavement(finds: Callable[[str], bool], examples: Sequence[BereavementExample]) -> dict[str, int]:
    """With the word list, and beside the word list alone."""
    bereaved = [item for item in examples if item.bereaved]
    listed = {item for item in examples if tells_of_death(item.text)}
    flagged = listed | {item for item in examples if finds(item.text)}
    return {
        "caught": sum(item in flagged for item in bereaved),
        "caught_by_word_list": sum(item in listed for item in bereaved),
        "losses": len(bereaved),
        "false_alarms": sum(item in flagged for item in examples if not item.bereaved),
        "no_loss": len(examples) - len(bereaved),
    }
