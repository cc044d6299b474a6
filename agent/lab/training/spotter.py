"""Tunes a spotter, and varies its examples."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agent.lab.training.adapters import ENCODER_RANK, add_lora_on_top, save_adapter
from agent.lab.training.loop import Schedule, fit
from dialogue.models.spotter import WINDOW_WORDS, Spotter
from dialogue.text.words import spoken_words

Example = tuple[str | None, str, bool]  # The question, the answer, and whether it holds such a statement.


def tune_spotter(spotter: Spotter, examples: Sequence[Example], top_layers: int, schedule: Schedule, out: Path) -> None:
    add_lora_on_top(spotter.tagger.encoder, ENCODER_RANK, top_layers, schedule.seed)

    def loss_of(batch: list[Example]) -> torch.Tensor:
        questions, texts, labels = zip(*batch, strict=True)
        logits = spotter.logits(questions, [spoken_words(text) for text in texts])
        return binary_cross_entropy_with_logits(logits, torch.tensor(labels).to(logits))

    def length(item: Example) -> int:
        return len(spoken_words(f"{item[0] or ''} {item[1]}"))

    worded = [item for item in examples if spoken_words(item[1])]
    fit(spotter.tagger, worded, length, loss_of, schedule, out.with_suffix(".checkpoint"))
    save_adapter(spotter.tagger, out)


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
