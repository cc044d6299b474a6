"""Tunes the detector's text branch on labelled answers."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from agent.lab.training.epochs import Resume, run_epochs
from perception.opportunity import LABELS
from perception.opportunity.network import FusionNetwork
from perception.opportunity.text import WINDOW_WORDS, Encoded, TextEncoder, spoken_words

BATCH_SIZE = 16
BATCHES_A_CHECKPOINT = 40
LEARNING_RATE = 7e-4
QUESTION_DROPOUT = 0.4
NEEDS_QUESTION_WORDS = 12
FOCUS_WEIGHT = 0.15


@dataclass(frozen=True)
class LabelledAnswer:
    question: str | None
    text: str
    label: str
    focus: str = ""  # The clause that decides the label, where it is known.


def tune_words(
    encoder: TextEncoder,
    network: FusionNetwork,
    answers: Sequence[LabelledAnswer],
    epochs: float,
    seed: int,
    resume: Resume,
) -> None:
    batches = _batches(answers, epochs, random.Random(seed))
    labels = torch.tensor([LABELS.index(answer.label) for answer in answers])
    class_weights = (len(labels) / len(LABELS) / labels.bincount(minlength=len(LABELS)).clamp(min=1)).to(network.bias)
    model = nn.ModuleList([encoder, network.text_encoder, network.from_words, network.dropout])
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], LEARNING_RATE)

    def losses_of(part: int) -> Iterator[Tensor]:
        torch.manual_seed(seed + part)
        encoder.encoder.eval()  # Its own dropout slows a short run more than it regularises.
        for step in range(part * BATCHES_A_CHECKPOINT, min((part + 1) * BATCHES_A_CHECKPOINT, len(batches))):
            ramp = min((step + 1) / (0.05 * len(batches) + 1), 1 - step / len(batches))
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * ramp
            batch = batches[step]
            encoded = encoder([a.question for a in batch], [spoken_words(a.text)[:WINDOW_WORDS] for a in batch])
            targets = torch.tensor([LABELS.index(answer.label) for answer in batch], device=network.bias.device)
            loss = cross_entropy(network.word_logits(encoded.vectors), targets, class_weights, label_smoothing=0.03)
            yield loss + FOCUS_WEIGHT * _attention_loss(batch, encoded)

    parts = -(-len(batches) // BATCHES_A_CHECKPOINT)
    run_epochs(model, optimizer, parts, losses_of, resume=resume, title="Words")


def _batches(answers: Sequence[LabelledAnswer], epochs: float, rng: random.Random) -> list[list[LabelledAnswer]]:
    """Batches of similar length. Longer answers sometimes lose their question, as recordings may have none."""
    wanted = max(1, round(epochs * len(answers) / BATCH_SIZE))
    batches: list[list[LabelledAnswer]] = []
    while len(batches) < wanted:
        varied = [
            LabelledAnswer(None, answer.text, answer.label, answer.focus)
            if len(answer.text.split()) > NEEDS_QUESTION_WORDS and rng.random() < QUESTION_DROPOUT
            else answer
            for answer in answers
        ]
        varied.sort(key=lambda answer: len(spoken_words(f"{answer.question or ''} {answer.text}")) + 3 * rng.random())
        epoch = [varied[start : start + BATCH_SIZE] for start in range(0, len(varied), BATCH_SIZE)]
        batches += rng.sample(epoch, len(epoch))
    return batches[:wanted]


def _attention_loss(batch: Sequence[LabelledAnswer], encoded: Encoded) -> Tensor:
    """Teaches the pooling to put its weight on the focus."""
    total = encoded.salience.new_zeros(())
    for answer, salience, word_ids in zip(batch, encoded.salience, encoded.word_ids, strict=True):
        words, focus = spoken_words(answer.text), spoken_words(answer.focus)
        start = next((at for at in range(len(words)) if words[at : at + len(focus)] == focus), len(words))
        inside = [token for token, word in enumerate(word_ids) if word in range(start, start + len(focus))]
        if inside:
            total = total - salience.log_softmax(0)[inside].logsumexp(0)
    return total / len(batch)
