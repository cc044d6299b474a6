"""Spots one kind of statement anywhere in an answer: the body of the risk check and the loss check."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from dialogue.adapters import merge_adapter, save_adapter
from dialogue.tagger import WordTagger, windows
from dialogue.training import Schedule, fit
from dialogue.words import spoken_words

WINDOW_WORDS = 60
OVERLAP_WORDS = 20

Example = tuple[str | None, str, bool]  # The question, the answer, and whether it holds such a statement.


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

    def tune(self, examples: Sequence[Example], top_layers: int, schedule: Schedule, out: Path) -> None:
        self.tagger.adapt(top_layers, schedule.seed)

        def loss_of(batch: list[Example]) -> torch.Tensor:
            questions, texts, labels = zip(*batch, strict=True)
            logits = self.logits(questions, [spoken_words(text) for text in texts])
            return binary_cross_entropy_with_logits(logits, torch.tensor(labels).to(logits))

        def length(item: Example) -> int:
            return len(spoken_words(f"{item[0] or ''} {item[1]}"))

        worded = [item for item in examples if spoken_words(item[1])]
        fit(self.tagger, worded, length, loss_of, schedule, out.with_suffix(".checkpoint"))
        save_adapter(self.tagger, out)


def word_windows(text: str) -> list[list[str]]:
    words = spoken_words(text)
    return [words[part] for part in windows(len(words), WINDOW_WORDS, OVERLAP_WORDS)]


def any_window(text: str, rng: random.Random) -> str:
    words = spoken_words(text)
    start = rng.randint(0, max(0, len(words) - WINDOW_WORDS))
    return " ".join(words[start : start + WINDOW_WORDS])


def bury(text: str, small_talk: Sequence[str], rng: random.Random) -> str:
    """For training: the statement among other talk."""
    if len(text.split()) < 6:
        return text  # A bare answer means something only straight after its question.
    parts = [text, *(" ".join(talk.split()[:20]) for talk in rng.sample(small_talk, rng.randint(1, 2)))]
    return " ".join(rng.sample(parts, len(parts)))
