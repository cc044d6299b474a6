"""Switchboard turns, read from the user's copy: all of them, or those that our labels name."""

import csv
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from perception import recordings

LABELS_FILE = Path(recordings.__file__).with_name("switchboard_labels.csv")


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


def read_calls(archive: Path) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
    """Each call's name, and its lines as (speaker, text, dialogue act)."""
    try:
        with zipfile.ZipFile(archive) as calls:
            for name in sorted(name for name in calls.namelist() if name.endswith(".txt")):
                rows = [line.split("|") for line in calls.read(name).decode(errors="replace").splitlines()]
                yield Path(name).stem, [(row[0], row[1], row[2]) for row in rows if len(row) == 3]
    except zipfile.BadZipFile as error:
        raise ValueError(f"{archive} is damaged or is no zip file; download it again") from error
