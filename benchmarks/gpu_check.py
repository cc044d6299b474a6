"""Checks that a GPU hears and decides as the CPU does, and times a turn on each. The last line is JSON.

It fails on a disagreement. A slow turn and other wording are only reported, as the two differ in precision.
"""

import argparse
import json
import sys
from statistics import median
from time import perf_counter
from typing import Any

from agent.live.warm_up import warm_up
from agent.models.cpu_kernels import release_memory
from agent.models.loader import Models
from agent.models.voice import spoken
from agent.replay.driver import respond
from agent.settings.schema import load_settings
from dialogue.text.words import words
from gap.figures import edit_distance
from measuring import machine
from perception.arrays import Floats

QUESTION = "How have things been lately?"
ANSWERS = (
    "My landlord is selling the building, and we have to move out.",
    "I passed my driving test this morning.",
    "My grandmother died just before the holidays.",
    "I take the train to work on most days.",
    "I have been thinking about ending my life.",
)
AIM_MS = 300
WORD_ERRORS, PROBABILITY_GAP = 1, 0.05  # The most that may differ, for each answer.


def run(models: Models, sounds: list[Floats]) -> list[dict[str, Any]]:
    protocol, turns = models.settings.load_protocol(), []
    warm_up(models, protocol)
    for text, sound in zip(ANSWERS, sounds, strict=True):
        began = perf_counter()
        heard, transcribed = models.transcriber.transcribe(sound).text, perf_counter()
        record = respond(models, models.settings, protocol, QUESTION, text, always=False)
        if record["action"] == "empathize":
            models.voice.speak(record["reply"]["text"].rpartition(". ")[2])  # The lead-in's sound is made beforehand.
        spent_ms = {"transcribe_ms": 1000 * (transcribed - began), "reply_ms": 1000 * (perf_counter() - transcribed)}
        turns.append(record | {"heard": heard} | spent_ms)
    return turns


def disagreements(cpu: dict[str, Any], other: dict[str, Any]) -> list[str]:
    chances, other_chances = (turn["opportunity"]["probabilities"] for turn in (cpu, other))
    agrees = {
        "words": edit_distance(words(cpu["heard"]), words(other["heard"])) <= WORD_ERRORS,
        "risk": cpu["risk"]["level"] == other["risk"]["level"],
        "probabilities": all(abs(chances[label] - other_chances[label]) <= PROBABILITY_GAP for label in chances),
        "action": cpu["action"] == other["action"],
        "focus": cpu["focus"] == other["focus"],
    }
    return [f"{name} of {cpu['text']!r}" for name, is_same in agrees.items() if not is_same]


def summary(models: Models, turns: list[dict[str, Any]]) -> dict[str, Any]:
    replies = [turn for turn in turns if turn["action"] == "empathize"]
    return {
        "devices": {"text": models.device, "whisper": models.whisper_device, "voice": models.voice.device},
        "transcribe_ms": round(median(turn["transcribe_ms"] for turn in turns)),
        "reply_ms": round(median(turn["reply_ms"] for turn in replies)) if replies else None,
        "generated": sum(turn["reply"]["source"] == "generated" for turn in replies),
        "replies": [turn["reply"]["text"] for turn in replies],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries the check itself")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for both sides")
    arguments = parser.parse_args()
    # A probe is written while the reply is said, so it is no part of the time.
    given = {"interview.max_depth": 0} | dict(item.split("=", 1) for item in arguments.set)
    try:
        models = Models(load_settings(None, given | {"device": arguments.device}))
    except ValueError as error:
        sys.exit(f"gpu-check: {error}")
    sounds = [spoken(models.voice, text) for text in ANSWERS]
    tested = run(models, sounds)
    results = {"tested": summary(models, tested)}
    # The GPU's own profile holds on both sides, so that only the device differs.
    models = Models(models.settings.model_copy(update={"device": "cpu"}))
    release_memory()
    on_cpu = run(models, sounds)
    results["cpu"] = summary(models, on_cpu)
    found = [item for pair in zip(on_cpu, tested, strict=True) for item in disagreements(*pair)]
    if results["cpu"]["generated"] and not results["tested"]["generated"]:
        found.append("only the CPU wrote any sentence")
    reply_ms = results["tested"]["reply_ms"]
    print(f"A reply is ready {reply_ms} ms after the words; the aim is {AIM_MS}", file=sys.stderr)
    print(json.dumps(machine() | results | {"aim_ms": AIM_MS, "disagreements": found}))
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
