"""A study's arms side by side. The figures describe, and test nothing."""

from collections.abc import Callable, Sequence
from statistics import mean, median, stdev
from typing import Any

from agent.records.participants import participant_rows
from agent.records.reading import LoggedInterview
from agent.study.plan import Study

STATUSES = {
    "completed": "Completed",
    "incomplete": "Stopped early",
    "running": "Still running",
    "withdrawn": "Withdrew",
    "expired": "Data expired",
    "used": "Folder not here",
}
MEANS = {
    "duration_s": "Length, in seconds",
    "turns": "Turns",
    "words": "Words",
    "follow_ups": "Follow-up questions",
    "opportunities": "Answers that called for empathy",
    "empathy_delivered": "Empathy delivered",
    "delivered_generated": "Of that, with a generated sentence",
    "empathy_withheld": "Empathy withheld",
    "crisis_turns": "Turns in a crisis",
    "operator_choices": "Operator's choices",
    "operator_lines": "Operator's lines",
    "corrections": "Corrections",
}
MEDIANS = {"median_empathy_first_audio_ms": "First sound at empathy, ms", "median_pause_ms": "Pause after it, ms"}


def compare_arms(interviews: Sequence[LoggedInterview], study: Study | None) -> dict[str, Any] | None:
    """The arms' `names`, then rows of `counts`, `means` and `medians` with a cell for each. None outside a study."""
    rows = participant_rows([item for item in interviews if item.is_live and item.condition], study)
    if not rows:
        return None
    names = dict.fromkeys([*(study.plan.conditions if study else ()), *(row["condition"] for row in rows)])
    arms = [[row for row in rows if row["condition"] == name] for name in names]
    counts = {label: [sum(row["status"] == key for row in arm) for arm in arms] for key, label in STATUSES.items()}
    totals = {key: key for row in rows for key in row if key.endswith("_total")}

    # Not the completed alone, which would hide whatever made people stop.
    ended = [[row for row in arm if row["status"] in ("completed", "incomplete")] for arm in arms]

    def summaries(columns: dict[str, str], summarise: Callable[[list[float]], str]) -> dict[str, list[str]]:
        table = {label: [_cell(arm, key, summarise) for arm in ended] for key, label in columns.items()}
        return {label: cells for label, cells in table.items() if any(cells)}

    return {
        "names": list(names),
        "counts": {"Began": list(map(len, arms))} | {label: cells for label, cells in counts.items() if any(cells)},
        "means": summaries(MEANS | totals, _spread),
        "medians": summaries(MEDIANS, lambda values: f"{median(values):.0f}"),
    }


def _cell(rows: list[dict[str, Any]], column: str, summarise: Callable[[list[float]], str]) -> str:
    values = [row[column] for row in rows if row.get(column) is not None]
    return summarise(values) + f", n = {len(values)}" * (len(values) < len(rows)) if values else ""


def _spread(values: list[float]) -> str:
    return f"{mean(values):.1f}" + (f" ({stdev(values):.1f})" if len(values) > 1 else "")
