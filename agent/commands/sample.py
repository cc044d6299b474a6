"""`harken sample`: a made-up, spoken interview in DAIC-WOZ's layout."""

import wave
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from agent.models.voice import Voice, spoken
from agent.settings.paths import CONFIG
from agent.settings.user_files import read_toml
from dialogue.text.words import plain
from perception.arrays import Floats
from perception.speech import SAMPLE_RATE

if TYPE_CHECKING:
    from agent.models.loader import Models

NUMBER = 900  # In neither release of the corpus.
PARTICIPANT_VOICE = "en_US-john-medium"
GAP_S = 0.7
INTERVIEWER_BLEED = 0.1  # The corpus is recorded on the participant's head microphone.
ROOM_NOISE = 3e-4


def write_sample(models: "Models", parent: Path) -> Path:
    folder = parent / f"{NUMBER}_P"
    if folder.exists():
        raise ValueError(f"{folder} already exists; remove it or choose another folder")
    write_interview(models, folder, read_toml(CONFIG / "sample_interview.toml")["lines"])
    return folder


def write_interview(models: "Models", folder: Path, lines: Sequence[Sequence[str]]) -> None:
    """Speak (speaker, text) lines into `NNN_P/`."""
    participant = Voice(models.store.voice(PARTICIPANT_VOICE), models.device, models.threads)
    gap = np.zeros(int(GAP_S * SAMPLE_RATE), np.float32)
    parts, rows, now_s = [gap], ["start_time\tstop_time\tspeaker\tvalue"], GAP_S
    for speaker, text in lines:
        speech = (
            spoken(participant, text) if speaker == "Participant" else INTERVIEWER_BLEED * spoken(models.voice, text)
        )
        end_s = now_s + len(speech) / SAMPLE_RATE
        rows.append(f"{now_s:.3f}\t{end_s:.3f}\t{speaker}\t{plain(text)}")
        parts += [speech, gap]
        now_s = end_s + GAP_S
    audio = np.concatenate(parts)
    audio += np.random.default_rng(0).normal(0, ROOM_NOISE, len(audio)).astype(np.float32)
    folder.mkdir(parents=True)
    number = folder.name.removesuffix("_P")
    write_wav(folder / f"{number}_AUDIO.wav", audio)
    (folder / f"{number}_TRANSCRIPT.csv").write_bytes("\r\n".join([*rows, ""]).encode())


def write_wav(path: Path, samples: Floats) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
