"""Reads the situations of EmpatheticDialogues."""

import csv
from pathlib import Path
from typing import NamedTuple

from dialogue.causes.emotions import EMOTIONS


class Situation(NamedTuple):
    emotion: str
    text: str


def read_situations(path: Path) -> list[Situation]:
    """One situation a conversation. Quotes in these files are literal, and often unbalanced."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, quoting=csv.QUOTE_NONE)
        if not {"conv_id", "context", "prompt"} <= set(rows.fieldnames or ()):
            raise ValueError(f"{path} lacks the conv_id, context and prompt columns of EmpatheticDialogues")
        situations = {
            row["conv_id"]: Situation(row["context"], " ".join(row["prompt"].replace("_comma_", ",").split()))
            for row in rows
            if row["context"] in EMOTIONS and row["prompt"]
        }
    return [situation for situation in situations.values() if len(situation.text.split()) >= 3]
