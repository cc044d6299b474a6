"""The gap from the end of an answer to the first sound of the reply, for Harken and for Pipecat. About 45 minutes.

The same client speaks the same answers to each, one system at a time. The last line is the figures, as JSON.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

from agent.commands.sample import PARTICIPANT_VOICE
from agent.models.loader import Models
from agent.models.store import ModelStore
from agent.settings.schema import Settings, load_settings
from gap.answers import USUAL, Answer, speak_answers
from gap.client import be_interviewed
from gap.figures import summarise
from gap.servers import EVERY_TURN, enter_own_network, harken_server, server
from measuring import machine

# Each of Harken's has its settings. With no patience and no lead-in, only the computing is left.
SYSTEMS = {
    "harken": (),
    "harken_no_lead_in": ("reply.lead_in=false",),
    "harken_no_patience": ("reply.lead_in=false", "turns.patience_s=0"),
    "pipecat": (),
}
FULL = USUAL | {"yes_or_no": None, "real_pauses": None}
SHORT, SHORT_SYSTEMS = {"empathy": 3, "yes_or_no": 1, "real_pauses": 2}, ("harken", "harken_no_lead_in", "pipecat")
PIPECAT = "1.15.0"
HERE = Path(__file__).parent


def pipecat_python(settings: Settings) -> Path:
    folder = settings.cache_folder / f"benchmarks/pipecat-{PIPECAT}"
    python = folder / "bin/python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        wanted = [f"pipecat-ai[webrtc,whisper,piper]=={PIPECAT}", "websockets"]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return python


def measure(system: str, answers: list[Answer], settings: Settings, extra: list[str], out: Path) -> dict[str, Any]:
    with ExitStack() as servers:
        if system == "pipecat":
            store, names = ModelStore(settings.cache_folder), settings.models
            chat, chat_watch = servers.enter_context(server(sys.executable, HERE / "gap/chat_server.py"))
            bot = (pipecat_python(settings), HERE / "gap/pipecat_bot.py", store.whisper(names.whisper))
            address, watch = servers.enter_context(server(*bot, store.voice(names.voice), chat))
            watches = [watch, chat_watch]
        else:
            options = (*EVERY_TURN, *SYSTEMS[system], *extra)
            address, watch = servers.enter_context(harken_server(out, *options))
            watches = [watch]
        began, cpu_s = time.perf_counter(), sum(watch.cpu_s for watch in watches)
        trace = asyncio.run(be_interviewed(address, answers))
        cores = (sum(watch.cpu_s for watch in watches) - cpu_s) / (time.perf_counter() - began)
    load = {"mean_cores": round(cores, 2), "peak_mb": sum(watch.peak_mb for watch in watches)}
    if system == "pipecat":
        return summarise(answers, trace, None) | load
    turns = [json.loads(line) for line in max(out.glob("*/turns.jsonl")).read_text(encoding="utf-8").splitlines()]
    replies = [turn["reply"]["text"] for turn in turns if turn["reply"] and turn["reply"]["source"] == "generated"]
    load["turns_with_face"] = sum(turn["modalities"]["face"] for turn in turns)
    return summarise(answers, trace, {reply.rpartition(". ")[2] for reply in replies}) | load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS)
    parser.add_argument("--short", action="store_true", help="six answers, in about five minutes")
    parser.add_argument("--browser", action="store_true", help="with Chromium in an interview on the same cores")
    parser.add_argument("--limit", type=int, help="only the first few answers")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of Harken's")
    parser.add_argument("--out", type=Path, help="keep Harken's logs here")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments, settings = parser.parse_args(), load_settings()
    systems = arguments.systems or (SHORT_SYSTEMS if arguments.short else SYSTEMS)
    if not arguments.isolated:
        # Whatever must be downloaded, while there is still a network.
        Models(settings).fetch()
        ModelStore(settings.cache_folder).voice(PARTICIPANT_VOICE)
        if "pipecat" in systems:
            pipecat_python(settings)
        enter_own_network()
    answers = speak_answers(SHORT if arguments.short else FULL)[: arguments.limit]
    lengths_s = [round(len(answer.samples) / 16_000) for answer in answers]
    results = machine() | {"answers": len(answers), "lengths_s": [min(lengths_s), max(lengths_s)]}
    browser = server(sys.executable, HERE / "gap/browser.py") if arguments.browser else nullcontext()
    with tempfile.TemporaryDirectory() as scratch, browser:
        out = (arguments.out or Path(scratch)).absolute()
        out.mkdir(parents=True, exist_ok=True)
        for system in systems:
            results[system] = measure(system, answers, settings, arguments.set, out)
            print(system, json.dumps(results[system]), file=sys.stderr)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
