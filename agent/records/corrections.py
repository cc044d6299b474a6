"""Adds to an interview's journal from outside the server that holds it."""

import json
from pathlib import Path
from typing import Any, get_args

from agent.records.log import COMPLETED, ends_unfinished, journal_entry, open_private
from agent.records.reading import find_interview, read_interview
from agent.records.turn_record import Label


def locate(path: Path, name: str | None) -> Path:
    """An interview's folder, or a study's with any of the interview's ids: apart, or as the last part of the path."""
    if name is None and path.exists():
        return path
    out, name = (path.parent, path.name) if name is None else (path, name)
    if (out / name / "turns.jsonl").exists():  # A replay has no other id.
        return out / name
    if not (folder := find_interview(out, name)):
        raise ValueError(f"no interview in {out} has the id {name}; give the --out of `serve` or `replay`, then the id")
    return folder


def correct(folder: Path, turn: int, label: str) -> None:
    if label not in get_args(Label):
        raise ValueError(f"there is no label {label}; write negative, positive or none")
    if not (folder / "turns.jsonl").exists():
        raise ValueError(f"{folder} is not one interview's folder; give one, or add the interview's id")
    logged = read_interview(folder)
    if not logged.is_live and logged.how_it_ended != COMPLETED:  # It would start over, and lose the label.
        raise ValueError(f"the replay in {folder} is not complete; run `harken replay` again first")
    if turn not in [record.turn for record in logged.turns]:
        raise ValueError(f"{folder} has no turn {turn}; it has {len(logged.turns)}")
    append_to_closed(folder, journal_entry("correction", turn=turn, label=label))


def append_to_closed(folder: Path, entry: dict[str, Any]) -> None:
    path = folder / "events.jsonl"
    with open_private(path, "a") as file:
        file.write("\n" * ends_unfinished(path) + json.dumps(entry) + "\n")
