"""`harken eval corpus`: the labels that the wizard's phrases give, with no model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from agent.settings.schema import Settings
from perception.opportunity import LABELS
from perception.recordings.exchanges import MIN_INSTANCE_S, as_one, group_instances, group_turns, place_turns, spoken_s
from perception.recordings.recording import open_recording
from perception.recordings.sources import find_sources
from perception.recordings.wizard import WizardPhrases

PAPER = {"instances": 2185, "people": 186, "shares": {"negative": 0.206, "positive": 0.406, "none": 0.388}}
COMMONEST_LINES = 25


def audit_corpus(settings: Settings, paths: Sequence[Path]) -> dict[str, Any]:
    wizard = WizardPhrases(settings.load_phrases())
    labels, unmatched, dropped = Counter[str](), Counter[str](), Counter[str]()
    excluded: dict[str, str] = {}
    notes: dict[str, list[str]] = {}
    sources = find_sources(paths)
    for source in tqdm(sources, "Reading", unit="interview", disable=None):
        try:
            if source.own_log:
                raise ValueError("a log of Harken's own has no wizard")
            with TemporaryDirectory(prefix="harken-") as scratch:
                recording = open_recording(source, ["transcript"], Path(scratch), settings.replay.max_s)
        except (ValueError, OSError) as error:
            excluded[source.id] = str(error)
            continue
        lines = [line for line in recording.interviewer if line.text]
        if not recording.transcript or not lines:
            excluded[source.id] = "no interviewer lines, so no labels"
            continue
        notes[source.id] = recording.notes
        unmatched.update(line.text.lower() for line in lines if wizard.read(line.text).is_unmatched)
        turns = group_turns(recording.transcript, wizard, settings.replay.turn_gap_s)
        before = labels.total()
        for instance in group_instances(place_turns([as_one(rows) for rows in turns], recording.transcript, wizard)):
            if instance[-1].label is None:
                dropped["no response"] += 1
            elif spoken_s(instance) < MIN_INSTANCE_S:
                dropped[f"under {MIN_INSTANCE_S} s"] += 1
            else:
                labels[instance[-1].label] += 1
        if labels.total() == before:
            excluded[source.id] = "no labelled instance"
    return {
        "instances": labels.total(),
        "people": len(sources) - len(excluded),
        "counts": {label: labels[label] for label in LABELS},
        "shares": {label: round(labels[label] / max(labels.total(), 1), 3) for label in LABELS},
        "paper": PAPER,
        "excluded_interviews": excluded,
        "dropped_instances": dict(dropped),
        "repairs": {interview: made for interview, made in notes.items() if made},
        "unmatched_lines": [{"line": line, "count": count} for line, count in unmatched.most_common(COMMONEST_LINES)],
    }


def describe_audit(audit: dict[str, Any]) -> str:
    rows = [
        ("", "Here", "Paper"),
        *((key.title(), f"{audit[key]:,}", f"{PAPER[key]:,}") for key in ("instances", "people")),
    ]
    rows += [(label, f"{audit['shares'][label]:.1%}", f"{audit['paper']['shares'][label]:.1%}") for label in LABELS]
    sections = {
        "Interviews excluded": [f"{key}: {why}" for key, why in audit["excluded_interviews"].items()],
        "Instances dropped": [f"{why}: {count}" for why, count in audit["dropped_instances"].items()],
        "Repairs": [f"{key}: {note}" for key, notes in audit["repairs"].items() for note in notes],
        "Commonest lines that match no phrase, and so count as new questions": [
            f"{row['count']:>5}  {row['line']}" for row in audit["unmatched_lines"]
        ],
    }
    text = [f"{name:<10}{here:>8}{paper:>8}" for name, here, paper in rows]
    for title, entries in sections.items():
        text += ["", title, *(f"  {entry}" for entry in entries or ["none"])]
    return "\n".join(text)
