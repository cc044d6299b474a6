"""Piper, the agent's voice."""

import json
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.patch_voice_with_alignment import add_alignment_output
from scipy.signal import resample_poly

from perception.arrays import Floats
from perception.speech import SAMPLE_RATE

SENTENCE_GAP_S = 0.2
SLOWER = 1.3
SILENCE, ONSET_S = 0.01, 0.02
REPEATABLE = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.8)


class Clip(NamedTuple):
    samples: Floats
    phonemes: tuple[tuple[float, str], ...] = ()  # Each with the second at which it starts.


class Voice:
    """Not thread-safe: give it one worker."""

    def __init__(self, model: Path, device: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Idle spinning starves the others.
        on_gpu = device == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        if device == "cuda" and not on_gpu:
            print("Piper runs on the CPU; install onnxruntime-gpu to move it", file=sys.stderr)
        providers = ["CUDAExecutionProvider"] * on_gpu + ["CPUExecutionProvider"]
        config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_text(encoding="utf-8")))
        network = onnx.load(str(model))
        with suppress(ValueError):  # A voice that gives its timings already, or cannot.
            add_alignment_output(network)
        self._piper = PiperVoice(onnxruntime.InferenceSession(network.SerializeToString(), options, providers), config)
        self.device = "cuda" if "CUDAExecutionProvider" in self._piper.session.get_providers() else "cpu"
        self.sample_rate: int = config.sample_rate

    def speak_slowly(self, text: str) -> Clip:
        return self.speak(text, replace(REPEATABLE, length_scale=SLOWER * self._piper.config.length_scale))

    def speak(self, text: str, manner: SynthesisConfig = REPEATABLE) -> Clip:
        gap = np.zeros(int(SENTENCE_GAP_S * self.sample_rate), np.float32)
        parts: list[Floats] = []
        starts: list[tuple[int, str]] = []
        for sentence in self._piper.synthesize(text, manner, include_alignments=True):
            position = sum(map(len, parts))
            for item in sentence.phoneme_alignments or ():
                starts.append((position, item.phoneme))
                position += int(item.num_samples)
            parts += [sentence.audio_float_array, gap]
        samples = np.concatenate(parts).astype(np.float32)
        sounding = int((np.abs(samples) > SILENCE).argmax())
        cut = max(0, sounding - int(ONSET_S * self.sample_rate))  # Silence first is only delay.
        return Clip(samples[cut:], tuple(((start - cut) / self.sample_rate, phoneme) for start, phoneme in starts))


def spoken(voice: Voice, text: str) -> Floats:
    """At the rate that the senses take."""
    return np.asarray(resample_poly(voice.speak(text).samples, SAMPLE_RATE, voice.sample_rate), np.float32)
