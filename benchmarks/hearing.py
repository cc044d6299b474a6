"""Whisper models on real read speech, clean and degraded. A minute for `whisper-base`, and four for `whisper-small`.

The last line is the figures, as JSON.
"""

import argparse
import json
import sys
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from agent.lab.data.folder import find_data
from agent.lab.data.people import read_rows
from agent.models.loader import Models
from agent.settings.schema import load_settings
from dialogue.text.words import spoken_words
from gap.figures import edit_distance
from measuring import machine
from perception.arrays import Floats
from perception.recordings.media import read_audio
from perception.speech import SAMPLE_RATE
from perception.speech.transcription import Transcriber

NOISE_DB, REVERBERATION_S, TELEPHONE_HZ = 10, 0.5, (300, 3400)


def noisy(samples: Floats) -> Floats:
    return samples + np.random.default_rng(0).normal(0, samples.std() / 10 ** (NOISE_DB / 20), len(samples))


def reverberant(samples: Floats) -> Floats:
    """A tail of noise that dies away by 60 dB, with as much energy as the direct sound."""
    length = int(REVERBERATION_S * SAMPLE_RATE)
    tail = np.random.default_rng(1).normal(size=length) * np.logspace(0, -3, length)
    return fftconvolve(samples, np.r_[1, tail / np.linalg.norm(tail)])


def by_telephone(samples: Floats) -> Floats:
    return sosfilt(butter(6, TELEPHONE_HZ, "bandpass", fs=SAMPLE_RATE, output="sos"), samples)


CONDITIONS: dict[str, Callable[[Floats], Floats]] = {
    "clean": lambda samples: samples,
    "noise": noisy,
    "reverberation": reverberant,
    "telephone": by_telephone,
    "all_three": lambda samples: by_telephone(noisy(reverberant(samples))),
}


def measure(transcriber: Transcriber, clips: list[tuple[Floats, list[str]]]) -> dict[str, object]:
    error_rates, spent_s, marks, foreign = {}, [], {True: [], False: []}, 0
    for name, degrade in CONDITIONS.items():
        errors = 0
        for samples, said in clips:
            degraded, began = degrade(samples).astype(np.float32), perf_counter()
            transcript = transcriber.transcribe(degraded)
            spent_s.append(perf_counter() - began)
            heard = ["mister" if word == "mr" else word for word in spoken_words(transcript.text)]
            runs, doubted = SequenceMatcher(None, heard, said), spoken_words(" ".join(transcript.all_doubtful_words))
            right = {run.a + at for run in runs.get_matching_blocks() for at in range(run.size)}
            for at, word in enumerate(heard):
                marks[at in right].append(word in doubted)
            errors, foreign = errors + edit_distance(said, heard), foreign + bool(transcript.language)
        error_rates[name] = round(errors / sum(len(said) for _, said in clips), 3)
    return {
        "word_error_rate": error_rates,
        "median_ms": round(1000 * np.median(spent_s)),
        "wrong_words_marked": round(np.mean(marks[False] or [0]), 2),
        "right_words_marked": round(np.mean(marks[True]), 2),
        "taken_for_another_language": foreign,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["openai/whisper-base", "openai/whisper-small"])
    parser.add_argument("--data", type=Path, help="it holds speech/transcripts.jsonl (default: $HARKEN_DATA)")
    arguments = parser.parse_args()
    index = find_data(arguments.data, "speech/transcripts.jsonl")
    clips = [(read_audio(index.parent / row["file"]), spoken_words(row["text"])) for row in read_rows(index)]
    results = machine() | {"clips": len(clips), "words": sum(len(said) for _, said in clips)}
    for name in arguments.models:
        results[name] = measure(Models(load_settings(None, {"models.whisper": name})).transcriber, clips)
        print(name, json.dumps(results[name]), file=sys.stderr)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
