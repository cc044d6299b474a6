"""Switchboard turns, read from the user's copy by the places that our labels name."""

import csv
import zipfile
from pathlib import Path
from typing import NamedTuple

LABELS_FILE = Path(__file__).with_name("switchboard_labels.csv")


class LabelledTurn(NamedTuple):
    call: str
    text: str
    label: str


def read_labelled_turns(archive: Path) -> list[LabelledTurn]:
    """`archive` holds `<call>.txt` files with lines of `speaker|text|dialogue act`."""
    with zipfile.ZipFile(archive) as calls, LABELS_FILE.open(encoding="utf-8", newline="") as labels:
        turns = []
        for row in csv.DictReader(labels):
            lines = calls.read(f"{row['call']}.txt").decode().splitlines()
            spoken = [line.split("|")[1] for line in lines[int(row["first_line"]) - 1 : int(row["last_line"])]]
            turns.append(LabelledTurn(row["call"], " ".join(spoken), row["label"]))
    return turns
