"""The clause that carries the feeling, so that GEE does not pick its causes out of a ramble."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from dialogue.models.adapters import merge_adapter
from dialogue.models.tagger import WordTagger
from dialogue.text.words import Span, normalise, spoken_words, word_spans

MIN_FOCUS_WORDS, MAX_FOCUS_WORDS = 2, 20
WINDOW_WORDS = 220
POLARITY_CUES = {"negative": "sad", "positive": "happy"}


def best_span(words: Sequence[Span], firsts: Tensor, lasts: Tensor) -> Span:
    """From each word's scores as the focus's first and as its last."""
    count = min(len(words), len(firsts))
    lengths = range(min(MIN_FOCUS_WORDS, count), min(MAX_FOCUS_WORDS, count) + 1)
    scored = [(*(firsts[: count - length + 1] + lasts[length - 1 : count]).max(0), length) for length in lengths]
    _, first, length = max(scored, key=lambda item: float(item[0]))
    return Span(words[int(first)].start, words[int(first) + length - 1].end)


class FocusFinder:
    """A focus model of a user's own, from `harken train focus`."""

    def __init__(self, base: Path, weights: Path | None, device: str) -> None:
        self.tagger = WordTagger(base, device)
        if weights:
            merge_adapter(self.tagger, weights)

    @torch.inference_mode()
    def find(self, question: str | None, text: str, polarity: str) -> Span:
        if not (spans := word_spans(text)):
            return Span(0, len(text))
        words, context = [normalise(span.of(text)) for span in spans], focus_context(question, polarity)
        parts = [words[start : start + WINDOW_WORDS] for start in range(0, len(words), WINDOW_WORDS)]
        return best_span(spans, *torch.cat([self.tagger([context], [part])[0] for part in parts]).T)


def focus_context(question: str | None, polarity: str) -> list[str]:
    return [*spoken_words(question or ""), POLARITY_CUES[polarity]]
