"""`harken report`: one HTML page that needs no script, and loads only the user's own recordings."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent.records.agreement import ReferenceAgreement, paired_turns
from agent.records.arms import compare_arms
from agent.records.conversation import clock, operator_lines
from agent.records.copies import holding_off_withdrawals, note_copy
from agent.records.log import replace_whole
from agent.records.moments import has_moments, moments_of
from agent.records.reading import LoggedInterview, read_run
from agent.records.turn_record import TurnRecord
from agent.study.plan import Study
from dialogue.text.words import WORD
from perception.opportunity import LABELS
from perception.recordings.exchanges import MIN_INSTANCE_S

GENERATOR = '<meta name="generator" content="harken report">'


def write_report(run: Path, out: Path, compare: Path | None) -> Path:
    interviews, others = read_run(run), read_run(compare) if compare else []
    with holding_off_withdrawals([*interviews, *others]) as is_kept:
        return _write(run, list(filter(is_kept, interviews)), compare, list(filter(is_kept, others)), out)


def _write(
    run: Path, interviews: list[LoggedInterview], compare: Path | None, others: list[LoggedInterview], out: Path
) -> Path:
    runs = [(run.resolve().name, ReferenceAgreement.of(interviews))]
    comparison = None
    if compare:
        runs.append((compare.resolve().name, ReferenceAgreement.of(others)))
        comparison = _compare(interviews, others)
    if out.exists() and not is_report(out):
        raise ValueError(f"{out} exists and is not a report; choose another --out")
    moments = {interview.id: moments_of(interview) for interview in interviews if has_moments(interview)}
    pages = Environment(loader=PackageLoader("agent.records"), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"marked": _marked, "clock": clock, "operator_lines": operator_lines}
    pages.globals["arms"] = compare_arms(interviews, Study(run) if Study.exists(run) else None)
    page = pages.get_template("report.html").render(
        interviews=interviews,
        moments=moments,
        runs=runs,
        comparison=comparison,
        labels=LABELS,
        min_instance_s=MIN_INSTANCE_S,
    )
    note_copy([interview.folder for interview in (*interviews, *others)], "report", out)
    if out.exists():
        print(f"Replacing the earlier report {out}", file=sys.stderr)
    replace_whole(out, page.encode())
    return out


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(1000)


def _compare(first: Sequence[LoggedInterview], second: Sequence[LoggedInterview]) -> dict[str, Any]:
    pairs = list(paired_turns(first, second))
    if not pairs:
        raise ValueError("the two runs have no turn in common; compare two runs of the same recordings")
    ours, theirs = (dict(_choices(run[0].facts)) for run in (first, second))
    return {
        "paired": len(pairs),
        "unpaired": sum(len(interview.turns) for interview in (*first, *second)) - 2 * len(pairs),
        "same_verdict": sum(_outcome(one)[0] == _outcome(other)[0] for _, one, other in pairs),
        "differences": [pair for pair in pairs if _outcome(pair[1]) != _outcome(pair[2])],
        "settings": [
            (key, ours.get(key), theirs.get(key)) for key in ours | theirs if ours.get(key) != theirs.get(key)
        ],
    }


def _outcome(record: TurnRecord) -> tuple[str | None, str, str | None]:
    label = record.opportunity.label if record.opportunity else None
    return label, record.action, record.reply.text if record.reply else None


def _choices(facts: dict[str, Any]) -> Iterator[tuple[str, object]]:
    yield "words from", facts.get("replay", {}).get("words_from")
    for name, digest in facts.get("models", {}).get("weights_sha256", {}).items():
        yield f"{name} weights", digest[:12]
    for section, values in facts.get("settings", {}).items():
        if isinstance(values, dict):
            yield from ((f"{section}.{key}", value) for key, value in values.items())
        else:
            yield section, values


def _marked(record: TurnRecord) -> Iterator[tuple[str, bool]]:
    """The turn's text in pieces, each with whether it is a cause word."""
    causes, done = {cause.word.lower() for cause in record.causes or ()}, 0
    for match in WORD.finditer(record.text):
        if match[0].lower().replace("’", "'") in causes:
            yield record.text[done : match.start()], False
            yield match[0], True
            done = match.end()
    yield record.text[done:], False
