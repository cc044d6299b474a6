"""Whisper on one stretch of speech at a time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

from perception.arrays import Floats
from perception.speech import SAMPLE_RATE

# The encoder's cost follows the window, and half of Whisper's own is nearly as accurate.
SHORT_WINDOW_S = 15
FULL_WINDOW_S = 30
TOKENS_PER_S = 8
DOUBTFUL_LOG_PROBABILITY = -0.8
HOPELESS_LOG_PROBABILITY = -1.6
SILENT_PROBABILITY = 0.6
LOOP_WORDS = 3  # People say "No, no" and "I know, I know". The recogniser repeats whole phrases.


class Transcript(NamedTuple):
    text: str = ""
    is_doubtful: bool = False


class Attempt(NamedTuple):
    text: str
    log_probability: float
    no_speech: float
    looped: bool


class Transcriber:
    def __init__(self, model: Path, device: str, threads: int) -> None:
        self.device = device
        precision = "float16" if device == "cuda" else "int8"
        self._whisper = WhisperModel(str(model), device, compute_type=precision, cpu_threads=threads)
        self._tokenizer = Tokenizer(
            self._whisper.hf_tokenizer, self._whisper.model.is_multilingual, task="transcribe", language="en"
        )
        self._suppressed = list(get_suppressed_tokens(self._tokenizer, [-1]))
        self.transcribe(np.full(SAMPLE_RATE // 2, 1e-3, dtype=np.float32))  # A missing GPU library shows only in use.

    def transcribe(self, samples: Floats) -> Transcript:
        """The words in up to 30 s of audio; empty when there are none that can be trusted."""
        peak = float(np.abs(samples).max(initial=0))
        if peak == 0:
            return Transcript()
        samples = samples[: FULL_WINDOW_S * SAMPLE_RATE] * (0.7 / peak)
        fits = len(samples) <= (SHORT_WINDOW_S - 1) * SAMPLE_RATE
        attempt = self._attempt(samples, SHORT_WINDOW_S if fits else FULL_WINDOW_S)
        doubtful = attempt.log_probability < DOUBTFUL_LOG_PROBABILITY
        if doubtful and attempt.no_speech > SILENT_PROBABILITY:
            return Transcript()
        if fits and (doubtful or attempt.looped):
            attempt = self._attempt(samples, FULL_WINDOW_S)
        if attempt.looped:
            attempt = self._attempt(samples, FULL_WINDOW_S, no_repeat=3)
        has_words = any(character.isalnum() for character in attempt.text)
        if not has_words or attempt.log_probability < HOPELESS_LOG_PROBABILITY:
            return Transcript()
        return Transcript(attempt.text, attempt.log_probability < DOUBTFUL_LOG_PROBABILITY)

    def _attempt(self, samples: Floats, window_s: int, no_repeat: int = 0) -> Attempt:
        padded = np.pad(samples, (0, window_s * SAMPLE_RATE - len(samples)))
        features = self._whisper.feature_extractor(padded)[:, : window_s * 100]
        prompt = [*self._tokenizer.sot_sequence, self._tokenizer.no_timestamps]
        token_cap = 10 + int(TOKENS_PER_S * len(samples) / SAMPLE_RATE)
        (result,) = self._whisper.model.generate(
            self._whisper.encode(features),
            [prompt],
            beam_size=1,
            max_length=min(448, 2 * (len(prompt) + token_cap)),  # CTranslate2 decodes half of this at most.
            no_repeat_ngram_size=no_repeat,
            suppress_tokens=self._suppressed,
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = result.sequences_ids[0]
        text = self._tokenizer.decode(tokens).strip()
        looped = len(tokens) >= token_cap or get_compression_ratio(text) > 2.2 or _says_itself_twice(text)
        return Attempt(text, result.scores[0], result.no_speech_prob, looped)


def _says_itself_twice(text: str) -> bool:
    words = [word.strip(".,!?") for word in text.lower().split()]
    return any(words[-size:] == words[-2 * size : -size] for size in range(LOOP_WORDS, len(words) // 2 + 1))
