"""The spoken answers."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agent.commands.sample import PARTICIPANT_VOICE
from agent.models.store import ModelStore
from agent.models.voice import Voice, spoken
from agent.settings.schema import load_settings
from perception.arrays import Floats
from perception.speech import SAMPLE_RATE

PAUSE = re.compile(r"<([\d.]+)>")
AUDIBLE = 0.01
USUAL = {"empathy": None, "other": None}


class Answer(NamedTuple):
    text: str
    samples: Floats  # From its first sound to its last.
    pauses_s: list[tuple[float, float]]
    kind: str


def speak_answers(wanted: Mapping[str, int | None] = USUAL) -> list[Answer]:
    """The first so many of each kind, or all for None, evenly interleaved."""
    voice = Voice(ModelStore(load_settings().cache_folder).voice(PARTICIPANT_VOICE), "cpu", 2)
    kinds = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    kinds = {kind: kinds[kind][:count] for kind, count in wanted.items()}
    placed = [(at / len(texts), text, kind) for kind, texts in kinds.items() for at, text in enumerate(texts)]
    return [_speak(voice, text, kind) for _, text, kind in sorted(placed)]


def _speak(voice: Voice, text: str, kind: str) -> Answer:
    samples, pauses_s = np.zeros(0, np.float32), []
    for index, piece in enumerate(PAUSE.split(text)):
        if index % 2:
            pauses_s.append((len(samples) / SAMPLE_RATE, len(samples) / SAMPLE_RATE + float(piece)))
            part = np.zeros(int(float(piece) * SAMPLE_RATE), np.float32)
        else:
            part = spoken(voice, piece.strip())
            loud = np.flatnonzero(np.abs(part) > AUDIBLE)
            part = part[loud[0] : loud[-1]]
        samples = np.concatenate([samples, part])
    return Answer(PAUSE.sub("", text), samples, pauses_s, kind)
