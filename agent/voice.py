"""Piper, the agent's voice."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig

from perception.arrays import Floats

SENTENCE_GAP_S = 0.2
SILENCE, ONSET_S = 0.01, 0.02
REPEATABLE = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.8)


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
        self._piper = PiperVoice(onnxruntime.InferenceSession(str(model), options, providers), config)
        self._kept: dict[str, Floats] = {}
        self.sample_rate: int = config.sample_rate

    def speak(self, text: str, keep: bool = False) -> Floats:
        """`keep` is for fixed phrases only, never for a participant's words."""
        if text in self._kept:
            return self._kept[text]
        gap = np.zeros(int(SENTENCE_GAP_S * self.sample_rate), np.float32)
        sentences = [chunk.audio_float_array for chunk in self._piper.synthesize(text, REPEATABLE)]
        samples = np.concatenate([part for sentence in sentences for part in (sentence, gap)]).astype(np.float32)
        sounding = int((np.abs(samples) > SILENCE).argmax())
        samples = samples[max(0, sounding - int(ONSET_S * self.sample_rate)) :]  # Silence first is only delay.
        if keep:
            self._kept[text] = samples
        return samples

    def kept(self, text: str) -> Floats | None:
        """Safe from any thread."""
        return self._kept.get(text)
