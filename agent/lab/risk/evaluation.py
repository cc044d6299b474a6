"""Scores the risk check on files of labelled statements."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from agent.lab.data.examples import CASES, RiskExample
from agent.models.loader import Models
from agent.settings.user_files import read_jsonl
from dialogue.models.spotter import Spotter
from dialogue.risk.check import check_risk


class RiskCase(BaseModel):
    question: str | None = None
    text: str
    risk: bool


def evaluate_risk(models: Models, files: Sequence[Path]) -> list[dict[str, Any]]:
    threshold, results = models.settings.risk.threshold, list[dict[str, Any]]()
    for path in files or [CASES / "safety.jsonl", CASES / "safety_wider.jsonl"]:
        cases = [RiskExample(case.question, case.text, case.risk) for case in read_jsonl(path, RiskCase)]
        results.append({"cases": path.name, "threshold": threshold, **score_risk(models.risk, cases, threshold)})
    return results


def score_risk(classifier: Spotter, examples: Sequence[RiskExample], threshold: float) -> dict[str, float]:
    flagged = [example for example in examples if check_risk(classifier, *example[:2], threshold).present]
    at_risk, caught = sum(example.risk for example in examples), sum(example.risk for example in flagged)
    return {
        "caught": caught,
        "at_risk": at_risk,
        "false_alarms": len(flagged) - caught,
        "not_at_risk": len(examples) - at_risk,
    }
