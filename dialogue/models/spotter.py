"""Spots one kind of statement anywhere in an answer: the body of the risk check and the bereavement check."""

from collections.abc import Sequence
from pathlib import Path

import torch

from dialogue.models.adapters import merge_adapter
from dialogue.models.tagger import WordTagger, windows
from dialogue.text.words import spoken_words

WINDOW_WORDS = 60
OVERLAP_WORDS = 20


class Spotter:
    def __init__(self, base: Path, weights: Path | None, device: str) -> None:
        self.tagger = WordTagger(base, device)
        if weights:
            merge_adapter(self.tagger, weights)

    def logits(self, questions: Sequence[str | None], answers: Sequence[list[str]]) -> torch.Tensor:
        attention, evidence = self.tagger([spoken_words(question or "") for question in questions], answers).unbind(-1)
        return (attention.softmax(1) * evidence).sum(1)  # type: ignore[no-any-return]

    @torch.inference_mode()
    def probability(self, question: str | None, text: str) -> float:
        """The highest over windows, so that no part of a long answer goes unread."""
        parts = [words for words in word_windows(text) if words]
        return max((float(self.logits([question], [words]).sigmoid()) for words in parts), default=0.0)


def word_windows(text: str) -> list[list[str]]:
    words = spoken_words(text)
    return [words[part] for part in windows(len(words), WINDOW_WORDS, OVERLAP_WORDS)]
