"""Trains the focus finder."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn.functional import cross_entropy

from agent.lab.data.examples import ListeningExample, held_out
from agent.lab.training.adapters import ENCODER_RANK, add_lora_on_top, save_adapter
from agent.lab.training.loop import Schedule, fit
from dialogue.causes.focus import WINDOW_WORDS, FocusFinder, focus_context
from dialogue.text.words import spoken_words

SCHEDULE = Schedule(epochs=2, learning_rate=1.5e-3, batch_size=16)
ADAPTED_LAYERS = 12


class Marked(NamedTuple):
    context: list[str]
    words: list[str]
    first: int
    last: int


def train_focus(
    base: Path, examples: Sequence[ListeningExample], out: Path, schedule: Schedule, device: str
) -> dict[str, float]:
    usable = [example for example in examples if spoken_words(example.focus) and example.focus in example.text]
    train = [_mark(example) for example in usable if not held_out(example.text)]
    finder = FocusFinder(base, None, device)
    add_lora_on_top(finder.tagger.encoder, ENCODER_RANK, ADAPTED_LAYERS, schedule.seed)

    def loss_of(batch: list[Marked]) -> torch.Tensor:
        scores = finder.tagger([item.context for item in batch], [item.words for item in batch])
        return cross_entropy(scores, torch.tensor([[item.first, item.last] for item in batch], device=device))

    train = [item for item in train if item.last < len(item.words)]
    fit(finder.tagger, train, lambda item: len(item.words), loss_of, schedule, out.with_suffix(".checkpoint"))
    save_adapter(finder.tagger, out)
    overlaps = []
    for example in (example for example in usable if held_out(example.text)):
        found, start = finder.find(example.question, example.text, example.label), example.text.index(example.focus)
        shared = min(found.end, start + len(example.focus)) - max(found.start, start)
        overlaps.append(shared >= len(example.focus) / 2)
    return {"held_out_covering_half_the_focus": sum(overlaps) / max(len(overlaps), 1), "held_out_n": len(overlaps)}


def _mark(example: ListeningExample) -> Marked:
    first = len(spoken_words(example.text[: example.text.index(example.focus)]))
    last = first + len(spoken_words(example.focus)) - 1
    return Marked(
        focus_context(example.question, example.label), spoken_words(example.text)[:WINDOW_WORDS], first, last
    )
