"""Whisper on one stretch of speech at a time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from ctranslate2 import StorageView
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

from perception.arrays import Floats
from perception.speech import SAMPLE_RATE
from perception.speech.transcript import Transcript

# The encoder's cost follows the window, and half of Whisper's own is nearly as accurate.
SHORT_WINDOW_S = 15
FULL_WINDOW_S = 30
TOKENS_PER_S = 8
DOUBTFUL_LOG_PROBABILITY = -0.8
HOPELESS_LOG_PROBABILITY = -1.6
DOUBTFUL_WORD = 0.4
FRAMES_PER_S, ALIGNMENT_FILTER = 100, 7
LANGUAGE_S = 1.8  # From less, Whisper cannot tell the language.
LIKELY_LANGUAGE, SURE_LANGUAGE = 0.3, 0.9
SURE_LANGUAGE_MARGIN = 0.2  # Whisper's own translation can be a little likelier than the words that were said.
SILENT_PROBABILITY = 0.6
LOOP_WORDS = 3  # People say "No, no" and "I know, I know". The recogniser repeats whole phrases.


class Attempt(NamedTuple):
    text: str
    log_probability: float
    no_speech: float
    looped: bool
    tokens: list[int]


class Encoded(NamedTuple):
    states: StorageView
    length_s: float


class Transcriber:
    def __init__(self, model: Path, device: str, threads: int) -> None:
        self.device = device
        precision = "float16" if device == "cuda" else "int8"
        self._whisper = WhisperModel(str(model), device, compute_type=precision, cpu_threads=threads)
        self._tokenizer = self._tokenizer_for("en", "transcribe")
        self._suppressed = list(get_suppressed_tokens(self._tokenizer, [-1]))
        self.transcribe(np.full(SAMPLE_RATE // 2, 1e-3, dtype=np.float32))  # A missing GPU library shows only in use.

    def transcribe(self, samples: Floats) -> Transcript:
        """The words in up to 30 s of audio; empty when there are none that can be trusted."""
        peak = float(np.abs(samples).max(initial=0))
        if peak == 0:
            return Transcript()
        samples = samples[: FULL_WINDOW_S * SAMPLE_RATE] * (0.7 / peak)
        fits = len(samples) <= (SHORT_WINDOW_S - 1) * SAMPLE_RATE
        encoded = self._encode(samples, SHORT_WINDOW_S if fits else FULL_WINDOW_S)
        attempt = self._attempt(encoded)
        doubtful = attempt.log_probability < DOUBTFUL_LOG_PROBABILITY
        if doubtful and attempt.no_speech > SILENT_PROBABILITY:
            return Transcript()
        if foreign := self._in_another_language(encoded, attempt):
            return foreign
        if fits and (doubtful or attempt.looped):
            encoded = self._encode(samples, FULL_WINDOW_S)
            attempt = self._attempt(encoded)
        if attempt.looped:
            attempt = self._attempt(encoded, no_repeat=3)
        if not _has_words(attempt.text) or attempt.log_probability < HOPELESS_LOG_PROBABILITY:
            return Transcript()
        if attempt.log_probability < DOUBTFUL_LOG_PROBABILITY:
            return Transcript(attempt.text, is_doubtful=True)
        chances = self._word_probabilities(encoded, attempt.tokens)
        unsure = tuple(word for word, chance in chances if chance < DOUBTFUL_WORD)
        if len(unsure) > max(1, len(chances) / 2):
            return Transcript(attempt.text, is_doubtful=True)
        return Transcript(attempt.text, doubtful_words=unsure)

    def _in_another_language(self, encoded: Encoded, as_english: Attempt) -> Transcript | None:
        """An accent can sway Whisper's guess at the language, so the words must also fit that language."""
        if not self._whisper.model.is_multilingual or encoded.length_s < LANGUAGE_S:
            return None
        (chances,) = self._whisper.model.detect_language(encoded.states)
        language, chance = chances[0][0].strip("<|>"), chances[0][1]
        if language == "en" or chance < LIKELY_LANGUAGE:
            return None
        attempt = self._attempt(encoded, language)
        if attempt.looped or not _has_words(attempt.text) or not _fits_better(attempt, as_english, chance):
            return None
        # Either may be the one that keeps a cry for help: the translation, or what was English after all.
        readings = self._attempt(encoded, language, "translate", no_repeat=3), as_english
        english = " ".join(dict.fromkeys(reading.text for reading in readings))
        return Transcript(attempt.text, is_doubtful=True, language=language, english=english)

    def _word_probabilities(self, encoded: Encoded, tokens: list[int]) -> list[tuple[str, float]]:
        """Each word with that of its least likely token."""
        frames = max(round(FRAMES_PER_S * encoded.length_s), 2 * ALIGNMENT_FILTER)
        (aligned,) = self._whisper.model.align(
            encoded.states, self._tokenizer.sot_sequence, [tokens], frames, median_filter_width=ALIGNMENT_FILTER
        )
        chances = iter(aligned.text_token_probs)
        found = zip(*self._tokenizer.split_to_word_tokens(tokens), strict=True)
        scored = [(word.strip(), min(next(chances) for _ in parts)) for word, parts in found]
        return [(word, chance) for word, chance in scored if _has_words(word)]

    def _encode(self, samples: Floats, window_s: int) -> Encoded:
        padded = np.pad(samples, (0, window_s * SAMPLE_RATE - len(samples)))
        features = self._whisper.feature_extractor(padded)[:, : window_s * FRAMES_PER_S]
        return Encoded(self._whisper.encode(features), len(samples) / SAMPLE_RATE)

    def _attempt(self, encoded: Encoded, language: str = "en", task: str = "transcribe", no_repeat: int = 0) -> Attempt:
        prompt = [*self._tokenizer_for(language, task).sot_sequence, self._tokenizer.no_timestamps]
        token_cap = 10 + int(TOKENS_PER_S * encoded.length_s)
        (result,) = self._whisper.model.generate(
            encoded.states,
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
        spoken = [token for token in tokens if token < self._tokenizer.eot]
        return Attempt(text, result.scores[0], result.no_speech_prob, looped, spoken)

    def _tokenizer_for(self, language: str, task: str) -> Tokenizer:
        return Tokenizer(self._whisper.hf_tokenizer, self._whisper.model.is_multilingual, task, language)


def _fits_better(foreign: Attempt, english: Attempt, chance: float) -> bool:
    is_sure = chance >= SURE_LANGUAGE
    is_likelier = foreign.log_probability + SURE_LANGUAGE_MARGIN * is_sure > english.log_probability
    return (is_likelier or english.looped) and (is_sure or foreign.log_probability >= DOUBTFUL_LOG_PROBABILITY)


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _says_itself_twice(text: str) -> bool:
    words = [word.strip(".,!?") for word in text.lower().split()]
    return any(words[-size:] == words[-2 * size : -size] for size in range(LOOP_WORDS, len(words) // 2 + 1))
