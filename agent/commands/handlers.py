"""What each command prints."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from tqdm import tqdm

from agent.api import MAX_TEXT_CHARACTERS, Harken
from agent.settings.user_files import read_jsonl

MAX_INPUT_BYTES = 20_000_000


class TextLine(BaseModel):
    text: str = Field(max_length=MAX_TEXT_CHARACTERS)
    question: str | None = Field(default=None, max_length=MAX_TEXT_CHARACTERS)


def serve(harken: Harken, arguments: Namespace) -> None:
    def announce(address: str) -> None:
        print(f"Harken is ready at {address}", flush=True)

    harken.serve(arguments.host, arguments.port, arguments.out, on_ready=announce)


def doctor(harken: Harken, arguments: Namespace) -> int:
    def announce(result: dict[str, str]) -> None:
        print(f"{result['status']:<8}{result['check']:<11}{result['detail']}", flush=True)

    results = harken.doctor(arguments.host, arguments.port, arguments.out, on_result=announce)
    return int(any(result["status"] == "failed" for result in results))


def replay(harken: Harken, arguments: Namespace) -> int:
    def announce(outcome: dict[str, Any]) -> None:
        tqdm.write(json.dumps(outcome), sys.stdout)
        if outcome["error"]:
            tqdm.write(f"harken: {outcome['interview']}: {outcome['error']}", sys.stderr)

    options = {
        name: getattr(arguments, name) for name in ("asr", "transcript", "interviewer", "rttm", "jobs", "scheduler")
    }
    outcomes = harken.replay(arguments.paths, arguments.out, on_outcome=announce, **options)
    failed = [outcome["interview"] for outcome in outcomes if outcome["error"]]
    if failed and len(outcomes) > 1:
        print(f"harken: {len(failed)} of {len(outcomes)} interviews failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


def report(harken: Harken, arguments: Namespace) -> None:
    print(harken.report(arguments.folder, arguments.out, compare=arguments.compare))


def export(harken: Harken, arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("format", "compare", "deidentify", "key")}
    print(*harken.export(arguments.folder, arguments.out, **options), sep="\n")


def respond(harken: Harken, arguments: Namespace) -> None:
    for number, line in enumerate(_texts(arguments), 1):
        question = line.question or arguments.question
        record = harken.respond(line.text, question, always=arguments.always, speaker=arguments.speaker)
        _print_line(record | {"turn": number})


def causes(harken: Harken, arguments: Namespace) -> None:
    for line in _texts(arguments):
        _print_line(harken.causes(line.text))


def sample(harken: Harken, arguments: Namespace) -> None:
    print(harken.sample(arguments.folder))


def fetch(harken: Harken, arguments: Namespace) -> None:
    harken.fetch()
    print("Every model is on this machine.", file=sys.stderr)


def train(harken: Harken, arguments: Namespace) -> None:
    out = arguments.out or Path(f"{arguments.model}.safetensors")
    options = {name: getattr(arguments, name) for name in ("data", "epochs", "corpus", "votes", "preset", "start_from")}
    _print_line(harken.train(arguments.model, out, **options))
    print(f"Use it with --set weights.{arguments.model}={out}", file=sys.stderr)


def eval_detector(harken: Harken, arguments: Namespace) -> None:
    if not arguments.corpus:
        if arguments.votes or arguments.preset or arguments.liwc:
            raise ValueError("--votes, --preset and --liwc go with --corpus DIR")
        for result in harken.evaluate_detector(arguments.cases, data=arguments.data, checkpoint=arguments.checkpoint):
            _print_line(result)
        return
    if arguments.cases:
        raise ValueError("give either --cases or --corpus")
    from agent.lab.experiment.paper_table import describe_table

    options = {name: getattr(arguments, name) for name in ("votes", "checkpoint", "folds", "epochs", "liwc", "out")}
    results = harken.evaluate_on_corpus(arguments.corpus, preset=arguments.preset or "quick", **options)
    print(json.dumps(results) if arguments.json else describe_table(results))


def eval_corpus(harken: Harken, arguments: Namespace) -> None:
    from agent.lab.experiment.audit import describe_audit

    audit = harken.evaluate_corpus(arguments.paths)
    print(json.dumps(audit) if arguments.json else describe_audit(audit))


def eval_risk(harken: Harken, arguments: Namespace) -> None:
    for result in harken.evaluate_risk(arguments.cases, data=arguments.data):
        _print_line(result)


def eval_loss(harken: Harken, arguments: Namespace) -> None:
    for result in harken.evaluate_loss(arguments.cases):
        _print_line(result)


def eval_turns(harken: Harken, arguments: Namespace) -> None:
    from agent.lab.endings.evaluation import describe_turns

    result = harken.evaluate_turns(arguments.file, data=arguments.data)
    print(describe_turns(result) if arguments.file and not arguments.json else json.dumps(result))


def eval_causes(harken: Harken, arguments: Namespace) -> None:
    from agent.lab.causes.evaluation import describe_causes

    options = {name: getattr(arguments, name) for name in ("data", "half", "limit", "methods")}
    results = harken.evaluate_causes(arguments.split, **options)
    print(json.dumps(results) if arguments.json else describe_causes(results))


def eval_replies(harken: Harken, arguments: Namespace) -> None:
    from agent.lab.replies.evaluation import describe_replies

    results = harken.evaluate_replies(arguments.split, data=arguments.data, limit=arguments.limit, out=arguments.out)
    print(json.dumps(results) if arguments.json else describe_replies(results))


def eval_understanding(harken: Harken, arguments: Namespace) -> None:
    _print_line(harken.evaluate_understanding(data=arguments.data))


def eval_sheet(harken: Harken, arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("data", "limit", "probes", "training")}
    count = harken.write_sheet(arguments.out, **options)
    print(
        f'Give each of its {count} lines a "reading", then run `harken eval reading {arguments.out}`', file=sys.stderr
    )


def eval_reading(harken: Harken, arguments: Namespace) -> None:
    _print_line(harken.evaluate_reading(arguments.sheet))


def _texts(arguments: Namespace) -> Iterable[TextLine]:
    """A file is checked whole before any of it is answered."""
    if (arguments.text is None) == (arguments.input is None):
        raise ValueError("give either a text in quotes or --input FILE")
    if arguments.input:
        lines: Iterable[TextLine] = tqdm(
            read_jsonl(arguments.input, TextLine, MAX_INPUT_BYTES), unit="text", disable=None
        )
        return lines
    if not arguments.text.strip():
        raise ValueError("the text is empty; give the words in quotes")
    return [TextLine.model_construct(text=arguments.text)]


def _print_line(content: object) -> None:
    print(json.dumps(content), flush=True)
