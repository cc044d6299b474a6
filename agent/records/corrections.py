"""Adds to the journal of an interview that is over."""

import json
from pathlib import Path
from typing import Any, get_args

from agent.records.log import ends_unfinished, journal_entry, open_private
from agent.records.reading import read_interview
from agent.records.turn_record import Label


def correct(folder: Path, turn: int, label: str) -> None:
    if label not in get_args(Label):
        raise ValueError(f"there is no label {label}; write negative, positive or none")
    if not (folder / "turns.jsonl").exists() or not (logged := read_interview(folder)).is_live:
        raise ValueError(f"{folder} is not a live interview's folder; give one from the --out of `harken serve`")
    if turn not in [record.turn for record in logged.turns]:
        raise ValueError(f"{folder} has no turn {turn}; it has {len(logged.turns)}")
    append_to_closed(folder, journal_entry("correction", turn=turn, label=label))


def append_to_closed(folder: Path, entry: dict[str, Any]) -> None:
    path = folder / "events.jsonl"
    with open_private(path, "a") as file:
        file.write("\n" * ends_unfinished(path) + json.dumps(entry) + "\n")
