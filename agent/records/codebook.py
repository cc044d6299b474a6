"""Says what each column of an exported table means."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from agent.records.log import replace_whole
from agent.records.reading import LoggedInterview
from agent.records.sheets import sheet_text
from agent.records.turn_record import Label, Reply
from dialogue.policy.conditions import Condition
from dialogue.policy.moves import Action
from dialogue.policy.protocol import Protocol
from dialogue.risk.levels import Danger, Level
from dialogue.understanding.meaning import Request

HEADER = ["column", "type", "meaning", "values"]
_CATEGORIES: dict[str, Any] = {
    **dict.fromkeys(("label", "reference_label", "operator_choice", "operator_correction"), Label),
    "condition": Condition,
    "action": Action,
    "risk_level": Level,
    "risk_danger": Danger,
    "request": Request,
    "reply_source": Reply.model_fields["source"].annotation,
}
_VALUES = {
    **{column: "; ".join(get_args(kind)) for column, kind in _CATEGORIES.items()},
    "status": "completed; incomplete; running; withdrawn; expired; used (begun, but its folder is not here)",
    "probe_source": "generated; fixed",
}


def write_codebook(table: str, columns: Sequence[str], interviews: Sequence[LoggedInterview], path: Path) -> None:
    """It holds only the protocol's words, so a withdrawal need not find it. It replaces an earlier codebook."""
    described = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    entries = {
        column: (kind, meaning, "True; False" if kind == "boolean" else _VALUES.get(column, ""))
        for column, (kind, meaning) in (described["every_table"] | described[table]).items()
    }
    protocols = list(filter(None, (interview.protocol for interview in interviews if interview.is_live)))
    topics = {
        name: topic.question for item in protocols for name, topic in zip(item.topic_ids, item.topics, strict=True)
    }
    for column in entries.keys() & {"topic", "topics"}:
        entries[column] = (*entries[column][:2], "; ".join(f"{name} = {text or name}" for name, text in topics.items()))
    entries = {column: entry for protocol in protocols for column, entry in _scores(protocol)} | entries
    text = sheet_text(HEADER, ([column, *entries.get(column, ("", "", ""))] for column in columns))
    replace_whole(path, text.encode("utf-8-sig"))


def is_codebook(path: Path) -> bool:
    with path.open("rb") as file:
        return ",".join(HEADER).encode() in file.readline(100)


def _scores(protocol: Protocol) -> Iterator[tuple[str, tuple[str, str, str]]]:
    for index, topic in enumerate(protocol.topic_ids):
        if form := protocol.questionnaire_of(index):
            for at, (name, item) in enumerate(zip(form.item_ids, form.items, strict=True)):
                options = "; ".join(f"{option.score} = {option.label}" for option in form.options_of(at))
                yield f"{topic}_{name}", ("integer", f"The score for: {item.question}", options)
            total = f"The sum of the items that were answered. Empty if more than {form.max_missing} are missing"
            yield f"{topic}_total", ("integer", total, "")
            yield f"{topic}_missing", ("integer", "Items with no answer", "")
            bands = "; ".join(f"{band.label} = {band.at_least} or more" for band in form.bands)
            yield f"{topic}_band", ("category", "The total's band. Empty if any item is missing", bands)
