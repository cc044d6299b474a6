"""The learnt half of the risk check."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from dialogue.adapters import merge_adapter, save_adapter
from dialogue.examples import ListeningExample, RiskExample, held_out
from dialogue.tagger import WordTagger, windows
from dialogue.training import Schedule, fit
from dialogue.words import spoken_words

SCHEDULE = Schedule(epochs=2, learning_rate=7e-4, batch_size=16)
ADAPTED_LAYERS = 6
WINDOW_WORDS = 60
OVERLAP_WORDS = 20
ORDINARY_ANSWERS = 1200
BURIED_SHARE = 0.15


class RiskClassifier:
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
        words = spoken_words(text)
        if not words:
            return 0.0
        parts = windows(len(words), WINDOW_WORDS, OVERLAP_WORDS)
        return max(float(self.logits([question], [words[part]]).sigmoid()) for part in parts)


def train_risk(
    base: Path,
    examples: Sequence[RiskExample],
    ordinary: Sequence[ListeningExample],
    out: Path,
    schedule: Schedule,
    device: str,
) -> RiskClassifier:
    """`ordinary` answers, many of them grave, teach that sorrow alone is not risk."""
    rng = random.Random(schedule.seed)
    ordinary = [example for example in ordinary if not held_out(example.text)]
    small_talk = [example.text for example in ordinary if example.label == "none" and len(example.text.split()) > 10]
    train = [example for example in examples if not held_out(example.text)]
    train = [_bury(item, small_talk, rng) if rng.random() < BURIED_SHARE else item for item in train]
    chosen = sorted(ordinary, key=lambda example: rng.random() * (1 if example.label == "negative" else 2.5))
    for example in chosen[:ORDINARY_ANSWERS]:
        words = spoken_words(example.text)
        start = rng.randint(0, max(0, len(words) - WINDOW_WORDS))
        question = example.question if len(words) < 8 or rng.random() < 0.5 else None
        train.append(RiskExample(question, " ".join(words[start : start + WINDOW_WORDS]), False))
    train = [item for item in train if spoken_words(item.text)]
    classifier = RiskClassifier(base, None, device)
    classifier.tagger.adapt(ADAPTED_LAYERS, schedule.seed)

    def loss_of(batch: list[RiskExample]) -> torch.Tensor:
        logits = classifier.logits([item.question for item in batch], [spoken_words(item.text) for item in batch])
        return binary_cross_entropy_with_logits(logits, torch.tensor([float(item.risk) for item in batch]).to(logits))

    def length(item: RiskExample) -> int:
        return len(spoken_words(f"{item.question or ''} {item.text}"))

    fit(classifier.tagger, train, length, loss_of, schedule, out.with_suffix(".checkpoint"))
    save_adapter(classifier.tagger, out)
    return classifier


def _bury(example: RiskExample, small_talk: Sequence[str], rng: random.Random) -> RiskExample:
    if len(example.text.split()) < 6:
        return example  # A bare answer means something only straight after its question.
    parts = [example.text, *(" ".join(text.split()[:20]) for text in rng.sample(small_talk, rng.randint(1, 2)))]
    return example._replace(text=" ".join(rng.sample(parts, len(parts))))
