"""Trains the learnt half of the risk check."""

import random
from collections.abc import Sequence
from pathlib import Path

from agent.lab.data.examples import ListeningExample, RiskExample, held_out
from agent.lab.training.loop import Schedule
from agent.lab.training.spotter import any_window, bury, tune_spotter
from dialogue.models.spotter import Spotter
from dialogue.text.words import spoken_words

SCHEDULE = Schedule(epochs=2, learning_rate=7e-4, batch_size=16)
ADAPTED_LAYERS = 6
ORDINARY_ANSWERS = 1200
BURIED_SHARE = 0.15


def train_risk(
    base: Path,
    examples: Sequence[RiskExample],
    ordinary: Sequence[ListeningExample],
    out: Path,
    schedule: Schedule,
    device: str,
) -> Spotter:
    """`ordinary` answers, many of them grave, teach that sorrow alone is not risk."""
    rng = random.Random(schedule.seed)
    ordinary = [example for example in ordinary if not held_out(example.text)]
    small_talk = [example.text for example in ordinary if example.label == "none" and len(example.text.split()) > 10]
    train = [
        item._replace(text=bury(item.text, small_talk, rng)) if rng.random() < BURIED_SHARE else item
        for item in examples
        if not held_out(item.text)
    ]
    chosen = sorted(ordinary, key=lambda example: rng.random() * (1 if example.label == "negative" else 2.5))
    for example in chosen[:ORDINARY_ANSWERS]:
        window = any_window(example.text, rng)
        question = example.question if len(spoken_words(example.text)) < 8 or rng.random() < 0.5 else None
        train.append(RiskExample(question, window, False))
    classifier = Spotter(base, None, device)
    tune_spotter(classifier, train, ADAPTED_LAYERS, schedule, out)
    return classifier
