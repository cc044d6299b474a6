"""Every command's arguments."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import agent
from agent.commands import handlers, studies
from dialogue.policy.conditions import CONDITIONS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="harken", description="A virtual interviewer that knows when to empathise and what about.")
    parser.add_argument("--version", action="version", version=f"harken {agent.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    _add_serving(_command(commands, "serve", handlers.serve, "run live interviews in a browser"))
    _add_serving(_command(commands, "doctor", handlers.doctor, "check that this machine can serve, and time a turn"))
    _add_studies(commands)

    replay = _command(commands, "replay", handlers.replay, "run recordings through the same pipeline")
    replay.add_argument(
        "paths", type=Path, nargs="+", metavar="PATH", help="recordings, transcripts, or folders of them"
    )
    replay.add_argument("--out", type=Path, required=True, metavar="DIR", help="for logs; the same DIR resumes a run")
    replay.add_argument("--asr", action="store_true", help="take turns and words from the audio, not the transcript")
    replay.add_argument("--transcript", type=Path, metavar="FILE", help="the transcript of a single media file")
    replay.add_argument(
        "--interviewer",
        action="append",
        default=[],
        metavar="NAME",
        help="a speaker, channel or track; may be repeated",
    )
    replay.add_argument("--rttm", type=Path, metavar="FILE", help="who spoke when, for voices that share a channel")
    workers = replay.add_mutually_exclusive_group()
    workers.add_argument("--jobs", type=int, default=1, metavar="N", help="local processes (default: %(default)s)")
    workers.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster that sees the same files")

    report = _command(commands, "report", handlers.report, "write one HTML page on a folder of logs")
    _add_runs(report)
    report.add_argument("--out", type=Path, metavar="FILE", help="(default: DIR/report.html)")

    export = _command(commands, "export", handlers.export, "write logs in other tools' formats")
    _add_runs(export)
    formats = ["csv", "participants", "docx", "txt", "qdpx", "transcript", "elan", "praat", "ab"]
    export.add_argument(
        "--format", choices=formats, default="csv", help="docx, txt and qdpx are for qualitative coding"
    )
    export.add_argument("--out", type=Path, metavar="FOLDER", help="(default: DIR/exports, or DIR/deidentified)")
    export.add_argument("--deidentify", action="store_true", help="replace names, places, numbers and addresses")
    export.add_argument("--key", type=Path, metavar="FILE", help="(default: DIR/deidentification_key.csv)")

    respond = _command(commands, "respond", handlers.respond, "reply to words alone, a turn record a line")
    _add_texts(respond)
    respond.add_argument("--question", help="the question that TEXT answers")
    respond.add_argument("--always", action="store_true", help="empathise whatever the detector says")
    respond.add_argument("--speaker", choices=["base", "plain", "focused"], help="S0, plain S1 or focused S1")

    _add_texts(_command(commands, "causes", handlers.causes, "find a text's emotion and the words that caused it"))

    sample = _command(commands, "sample", handlers.sample, "write a made-up interview in DAIC-WOZ's layout")
    sample.add_argument("folder", type=Path, metavar="DIR")

    _command(commands, "fetch", handlers.fetch, "download the base models")

    train = _command(commands, "train", handlers.train, "train a model; run it again to resume")
    train.add_argument("model", choices=["detector", "gee", "speaker", "critic", "focus", "risk", "loss", "endings"])
    train.add_argument("--out", type=Path, metavar="FILE", help="the weights (default: MODEL.safetensors)")
    train.add_argument("--epochs", type=float, help="passes over the data (default: the model's usual number)")
    train.add_argument(
        "--start-from", type=Path, metavar="FILE", help="train this detector, gee, speaker or risk further"
    )
    _add_data(train)
    _add_corpus(train, "train the detector on these interviews instead")

    _add_evaluations(commands.add_parser("eval", help="measure a model").add_subparsers(metavar="WHAT", required=True))
    return parser


def _add_serving(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="beyond loopback it needs HTTPS (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free one (default: %(default)s)")
    parser.add_argument(
        "--out",
        type=Path,
        default="interviews",
        metavar="DIR",
        help="for logs; it may hold a study (default: %(default)s)",
    )


def _add_studies(commands: Any) -> None:
    study = commands.add_parser("study", help="make a study's links and conditions, or lock it")
    actions = study.add_subparsers(metavar="ACTION", required=True)
    create = _command(actions, "create", studies.create, "store one-time links with block-randomised conditions")
    extend = _command(actions, "extend", studies.extend, "add links")
    links = _command(actions, "links", studies.links, "print each link and whether it is used, as CSV")
    opening = _command(actions, "open", studies.open_to_all, "print one address for Prolific, SONA and the like")
    lock = _command(actions, "lock", studies.lock, "refuse any other Harken, protocol, settings or models from now on")
    withdraw = _command(commands, "withdraw", studies.withdraw, "delete one participant's data")
    expire = _command(commands, "expire", studies.expire, "delete the interviews that are past their retention")
    for parser in (create, extend, links, opening, lock, withdraw, expire):
        parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of serve")
    for parser in (create, extend):
        parser.add_argument("--participants", type=int, required=True, metavar="N", help="rounded up to whole blocks")
    create.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=["focused"], help="(default: focused)")
    create.add_argument("--block-size", type=int, metavar="N", help="(default: twice the number of conditions)")
    for parser in (links, opening):
        parser.add_argument("--address", metavar="URL", help="(default: server.public_url, or this machine's)")
    opening.add_argument("--id-parameter", metavar="NAME", help="where the query has the id (default: PROLIFIC_PID)")
    opening.add_argument("--cap", type=int, metavar="N", help="interviews in all; 0 closes it (default: one a link)")
    opening.add_argument("--completion-code", metavar="CODE", help="shown after a completed interview")
    opening.add_argument("--early-code", metavar="CODE", help="shown after any other end")
    opening.add_argument("--return-url", metavar="URL", help="may hold {id} and {code} (default: Prolific's, for it)")
    opening.add_argument("--early-url", metavar="URL", help="(default: --return-url, with --early-code as {code})")
    withdraw.add_argument("code", metavar="CODE", help="their withdrawal code, or the participant's or interview's id")

    correct = _command(commands, "correct", studies.correct, "give a turn the label that it should have had")
    correct.add_argument(
        "interview", type=Path, metavar="DIR", help="the --out of serve or replay, or one interview's folder"
    )
    correct.add_argument("participant", nargs="?", metavar="ID", help="the participant's or interview's id")
    correct.add_argument("turn", type=int, metavar="TURN")
    correct.add_argument("label", choices=["negative", "positive", "none"])

    certificate = _command(commands, "certificate", studies.certificate, "write a self-signed certificate")
    certificate.add_argument("names", nargs="+", metavar="NAME", help="this machine's IP address or host name")
    certificate.add_argument("--out", type=Path, default="harken.pem", metavar="FILE", help="(default: %(default)s)")


def _add_evaluations(evaluations: Any) -> None:
    detector = _command(evaluations, "detector", handlers.eval_detector, "F1 on labelled answers, or on a corpus")
    detector.add_argument("--cases", type=Path, nargs="+", metavar="FILE", help='lines of {"text", "label"}')
    _add_data(detector)
    _add_corpus(detector, "cross-validate the paper's models on these interviews instead")
    detector.add_argument("--checkpoint", type=Path, metavar="FILE", help="score this detector, and train nothing")
    detector.add_argument("--folds", type=int, default=10, metavar="N", help="(default: %(default)s)")
    detector.add_argument("--epochs", type=int, metavar="N", help="(default: the preset's)")
    detector.add_argument("--liwc", type=Path, metavar="FILE", help="a LIWC .dic file, for the ANOVA's word categories")
    detector.add_argument("--out", type=Path, default="experiment", metavar="DIR", help="(default: %(default)s)")
    detector.add_argument("--json", action="store_true", help="print JSON instead of a table")

    corpus = _command(evaluations, "corpus", handlers.eval_corpus, "audit a corpus's labels, with no model")
    corpus.add_argument("paths", type=Path, nargs="+", metavar="DIR")
    corpus.add_argument("--json", action="store_true", help="print JSON instead of a table")

    risk = _command(evaluations, "risk", handlers.eval_risk, "catches and false alarms of the risk check")
    risk.add_argument("--cases", type=Path, nargs="+", metavar="FILE", help='lines of {"text", "risk"}')
    _add_data(risk)

    loss = _command(evaluations, "loss", handlers.eval_loss, "catches and false alarms of the loss check")
    loss.add_argument("--cases", type=Path, nargs="+", metavar="FILE", help='lines of {"text", "loss"}')

    turns = _command(evaluations, "turns", handlers.eval_turns, "answers talked over, and the wait at their ends")
    turns.add_argument("file", type=Path, nargs="?", metavar="FILE", help='lines of {"interview", "speaker", "words"}')
    turns.add_argument("--json", action="store_true", help="print FILE's figures as JSON")
    _add_data(turns)

    causes = _command(evaluations, "causes", handlers.eval_causes, "cause recall on EmoCause, beside baselines")
    _add_emocause(causes, None)
    causes.add_argument("--half", choices=["report", "tune", "all"], help="(default: report for valid, else all)")
    causes.add_argument("--methods", nargs="+", metavar="NAME", help="only these rows of the table")

    replies = _command(evaluations, "replies", handlers.eval_replies, "compare S0, S0+Emotion, Plain and Focused S1")
    _add_emocause(replies, 300)
    replies.add_argument("--out", type=Path, metavar="F.jsonl", help="write every reply, for reading")

    _add_data(
        _command(evaluations, "understanding", handlers.eval_understanding, "feelings and requests in real words")
    )

    sheet = _command(evaluations, "sheet", handlers.eval_sheet, "write replies to real words, for a blind reading")
    sheet.add_argument("--out", type=Path, required=True, metavar="F.jsonl")
    sheet.add_argument("--limit", type=int, default=500, metavar="N", help="answers (default: %(default)s)")
    sheet.add_argument("--probes", action="store_true", help="probes instead of replies")
    sheet.add_argument("--training", action="store_true", help="every candidate, on the training part, for the critic")
    _add_data(sheet)

    reading = _command(evaluations, "reading", handlers.eval_reading, "score a sheet that has been read")
    reading.add_argument("sheet", type=Path, metavar="F.jsonl")


def _add_emocause(parser: argparse.ArgumentParser, limit: int | None) -> None:
    parser.add_argument("--split", default="valid", help="valid, test, or an EmoCause .json file (default: valid)")
    parser.add_argument("--limit", type=int, default=limit, metavar="N", help=f"situations (default: {limit or 'all'})")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    _add_data(parser)


def _command(commands: Any, name: str, run: Callable[..., int | None], summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    settings = parser.add_argument_group("settings")
    settings.add_argument("--config", type=Path, metavar="FILE", help="a TOML file of settings")
    settings.add_argument(
        "--set", dest="overrides", action="append", default=[], type=_setting, metavar="KEY=VALUE", help="one setting"
    )
    return parser


def _add_texts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", metavar="TEXT")
    parser.add_argument("--input", type=Path, metavar="F.jsonl", help='lines of {"text", "question"?}; - is stdin')


def _add_runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of serve or replay, or one interview in it")
    parser.add_argument("--compare", type=Path, metavar="DIR", help="a second run of the same recordings")


def _add_corpus(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--corpus", type=Path, nargs="+", action="extend", metavar="DIR", help=purpose)
    parser.add_argument("--votes", type=Path, metavar="CSV", help="raters' labels, in place of the wizard's")
    parser.add_argument("--preset", choices=["quick", "paper"], help="hyper-parameters (default: quick)")


def _add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="the public data sets (default: $HARKEN_DATA)")


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form key=value")
    return key, value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value
