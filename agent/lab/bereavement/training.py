"""Trains the bereavement check's classifier."""

import random
from collections.abc import Sequence
from pathlib import Path

from agent.lab.bereavement.examples import BereavementExample
from agent.lab.data.examples import ListeningExample, held_out
from agent.lab.training.loop import Schedule
from agent.lab.training.spotter import Example, any_window, bury, tune_spotter
from dialogue.models.spotter import Spotter
from dialogue.policy.empathy import tells_of_death

SCHEDULE = Schedule(epochs=3, learning_rate=4e-4, batch_size=16)
ADAPTED_LAYERS = 6
ORDINARY_ANSWERS = 1500
BURIED_SHARE = 0.2


def without_death(answers: Sequence[ListeningExample]) -> list[ListeningExample]:
    """Good news and small talk that name no death. A few hint at one, which training can bear."""
    return [item for item in answers if item.label != "negative" and not tells_of_death(item.text)]


def train_bereavement(
    base: Path,
    examples: Sequence[BereavementExample],
    answers: Sequence[ListeningExample],
    out: Path,
    schedule: Schedule,
    device: str,
) -> Spotter:
    rng = random.Random(schedule.seed)
    ordinary = [item.text for item in without_death(answers) if not held_out(item.text)]
    train: list[Example] = [
        (None, bury(item.text, ordinary, rng) if rng.random() < BURIED_SHARE else item.text, item.bereaved)
        for item in examples
        if not held_out(item.text)
    ]
    train += [(None, any_window(text, rng), False) for text in rng.sample(ordinary, ORDINARY_ANSWERS)]
    classifier = Spotter(base, None, device)
    tune_spotter(classifier, train, ADAPTED_LAYERS, schedule, out)
    return classifier
