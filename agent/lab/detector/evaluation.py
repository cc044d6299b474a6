"""Scores the detector on files of labelled answers."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from tqdm import tqdm

from agent.lab.data.examples import CASES
from agent.lab.data.folder import find_data
from agent.models.loader import Models
from agent.records.turn_record import Label
from agent.settings.user_files import read_jsonl
from perception.opportunity import LABELS
from perception.opportunity.detector import Trace
from perception.opportunity.metrics import Confusion


class LabelledCase(BaseModel):
    question: str | None = None
    text: str
    label: Label


def evaluate_detector(models: Models, files: Sequence[Path], data: Path | None) -> list[dict[str, Any]]:
    if not files:
        files = [CASES / "interview.jsonl"]
        if data or os.environ.get("HARKEN_DATA"):
            files = [*files, find_data(data, "cases/spoken.jsonl")]
        else:
            print("cases/spoken.jsonl is left out: give its folder with --data", file=sys.stderr)
    results = []
    for path, cases in [(path, read_jsonl(path, LabelledCase)) for path in files]:
        if not cases:
            raise ValueError(f"{path} has no labelled answers; write one object a line")
        verdicts = [models.detector.judge(case.question, case.text, Trace()) for case in tqdm(cases, disable=None)]
        confusion = Confusion.of([case.label for case in cases], [models.label(item) for item in verdicts])
        about = {"cases": path.name, "modalities": ["text"], "threshold": models.threshold, "labels": list(LABELS)}
        results.append(about | confusion.figures() | {"confusion": confusion.counts})
    return results
