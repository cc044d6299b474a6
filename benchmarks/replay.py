"""Replay's speed and peak memory on a made-up 16-minute interview, and on the same ten times over.

Each run is a fresh `harken replay` with no cached features, so it includes loading the models.
The baseline is the same command with replies turned off.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

from agent.commands.sample import write_interview
from agent.lab.data.examples import held_out, read_listening
from agent.models.loader import Models
from agent.settings.schema import load_settings
from measuring import Watch, machine

LENGTH_S = 16 * 60
RESPONSES = {"negative": "i'm sorry to hear that", "positive": "that's great", "none": "i see"}
NO_REPLIES = ["--set", "detector.threshold=1", "--set", "detector.person_adaptation=0"]
RUNS = {
    "baseline": (1, NO_REPLIES),
    "transcript": (1, []),
    "asr": (1, ["--asr"]),
    "tenfold_baseline": (10, NO_REPLIES),
    "tenfold": (10, []),
}


def script() -> list[list[str]]:
    """Instances like the paper's: three turns, about half a minute, and its shares of the three labels."""
    rng = random.Random(0)
    answers = [example for example in read_listening() if held_out(example.text) and len(example.text.split()) > 10]
    pools = {label: [answer for answer in answers if answer.label == label] for label in RESPONSES}
    lines = []
    for label in ["positive", "none", "negative", "positive", "none"] * 7:
        turns = [*rng.sample(pools["none"], 2), rng.choice(pools[label])]
        rng.shuffle(turns)
        prompts = [turns[0].question or "how are you", "mhm", "tell me more about that"]
        for prompt, turn in zip(prompts, turns, strict=True):
            lines += [["Ellie", prompt], ["Participant", turn.text]]
        lines.append(["Ellie", RESPONSES[label]])
    return lines


def write_repeated(spoken: Path, folder: Path, times: int) -> None:
    """The first 16 minutes of `spoken`, `times` times over."""
    folder.mkdir(parents=True)
    with wave.open(str(spoken / "900_AUDIO.wav")) as source, wave.open(str(folder / "900_AUDIO.wav"), "wb") as target:
        assert source.getnframes() >= LENGTH_S * source.getframerate()
        target.setparams(source.getparams())
        frames = source.readframes(LENGTH_S * source.getframerate())
        for _ in range(times):
            target.writeframes(frames)
    header, *rows = (spoken / "900_TRANSCRIPT.csv").read_text().splitlines()
    lines = [
        f"{float(start) + turn * LENGTH_S:.3f}\t{float(end) + turn * LENGTH_S:.3f}\t{rest}"
        for turn, (start, end, rest) in itertools.product(range(times), [row.split("\t", 2) for row in rows])
        if float(end) < LENGTH_S
    ]
    (folder / "900_TRANSCRIPT.csv").write_text("\n".join([header, *lines]))


def measure(spoken: Path, times: int, options: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        write_repeated(spoken, Path(scratch, "900_P"), times)
        command = [sys.executable, "-m", "agent", "replay", f"{scratch}/900_P", "--out", f"{scratch}/out", *options]
        began = time.perf_counter()
        with subprocess.Popen([*command, "--set", "replay.cache=false"], stdout=sys.stderr, text=True) as process:
            watch = Watch(process)
        spent_s = time.perf_counter() - began
        assert process.returncode == 0
        turns = [json.loads(line) for line in Path(scratch, "out/900/turns.jsonl").read_text().splitlines()]
    return {
        "seconds": round(spent_s),
        "times_real_time": round(times * LENGTH_S / spent_s, 1),
        "peak_mb": watch.peak_mb,
        "turns": len(turns),
        "replies": sum(turn["focus"] is not None for turn in turns),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=list(RUNS), default=list(RUNS))
    runs = parser.parse_args().runs
    settings = load_settings()
    spoken = settings.cache_folder / "benchmarks/900_P"
    if not spoken.exists():
        write_interview(Models(settings), spoken, script())
    print(json.dumps(machine()))
    for name in runs:
        print(json.dumps({name: measure(spoken, *RUNS[name])}), flush=True)


if __name__ == "__main__":
    main()
