"""Scores the detector, the risk check and the loss check on files of labelled answers."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from tqdm import tqdm

from agent.data_folder import find_data
from agent.models.loader import Models
from agent.records.turn_record import Label
from agent.settings.user_files import read_jsonl
from dialogue.examples import DATA, LossExample, RiskExample
from dialogue.loss.training import score_loss
from dialogue.risk.check import score_risk
from perception.opportunity import LABELS
from perception.opportunity.detector import Trace
from perception.opportunity.metrics import Confusion

CASES = DATA / "cases"


class LabelledCase(BaseModel):
    question: str | None = None
    text: str
    label: Label


class RiskCase(BaseModel):
    question: str | None = None
    text: str
    risk: bool


class LossCase(BaseModel):
    text: str
    loss: bool


def evaluate_detector(models: Models, files: Sequence[Path], data: Path | None) -> list[dict[str, Any]]:
    if not files:
        files = [CASES / "interview.jsonl"]
        if data or os.environ.get("HARKEN_DATA"):
            files = [*files, find_data(data, "cases/spoken.jsonl")]
        else:
            print("cases/spoken.jsonl is left out: give its folder with --data", file=sys.stderr)
    results = []
    for path, cases in [(path, read_jsonl(path, LabelledCase)) for path in files]:
        verdicts = [models.detector.judge(case.question, case.text, Trace()) for case in tqdm(cases, disable=None)]
        confusion = Confusion.of([case.label for case in cases], [models.label(item) for item in verdicts])
        about = {"cases": path.name, "modalities": ["text"], "threshold": models.threshold, "labels": list(LABELS)}
        results.append(about | confusion.figures() | {"confusion": confusion.counts})
    return results


def evaluate_risk(models: Models, files: Sequence[Path]) -> list[dict[str, Any]]:
    threshold, results = models.settings.risk.threshold, list[dict[str, Any]]()
    for path in files or [CASES / "safety.jsonl", CASES / "safety_wider.jsonl"]:
        cases = [RiskExample(case.question, case.text, case.risk) for case in read_jsonl(path, RiskCase)]
        results.append({"cases": path.name, "threshold": threshold, **score_risk(models.risk, cases, threshold)})
    return results


def evaluate_loss(models: Models, files: Sequence[Path]) -> list[dict[str, Any]]:
    results = list[dict[str, Any]]()
    for path in files or [CASES / "bittersweet.jsonl"]:
        cases = [LossExample(case.text, case.loss) for case in read_jsonl(path, LossCase)]
        results.append({"cases": path.name, **score_loss(models.loss, cases)})
    return results
