"""Tunes the detector's text branch on labelled answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from agent.lab.training.loop import Schedule, fit
from perception.opportunity import LABELS
from perception.opportunity.network import FusionNetwork
from perception.opportunity.text import WINDOW_WORDS, Encoded, TextEncoder, spoken_words

SCHEDULE = Schedule(epochs=1.6, learning_rate=7e-4, batch_size=16)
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
    schedule: Schedule,
    checkpoint: Path,
    text_model: str,
) -> None:
    labels = torch.tensor([LABELS.index(answer.label) for answer in answers])
    class_weights = (len(labels) / len(LABELS) / labels.bincount(minlength=len(LABELS)).clamp(min=1)).to(network.bias)

    def loss_of(batch: list[LabelledAnswer]) -> Tensor:
        encoder.encoder.eval()  # Its own dropout slows a short run more than it regularises.
        # Longer answers sometimes lose their question, as recordings may have none. A batch at a time, to save padding.
        unasked = torch.rand(()) < QUESTION_DROPOUT
        questions = [None if unasked and len(a.text.split()) > NEEDS_QUESTION_WORDS else a.question for a in batch]
        encoded = encoder(questions, [spoken_words(answer.text)[:WINDOW_WORDS] for answer in batch])
        targets = torch.tensor([LABELS.index(answer.label) for answer in batch], device=network.bias.device)
        loss = cross_entropy(network.word_logits(encoded.vectors), targets, class_weights, label_smoothing=0.03)
        return loss + FOCUS_WEIGHT * _attention_loss(batch, encoded)

    def length(answer: LabelledAnswer) -> int:
        return len(spoken_words(f"{answer.question or ''} {answer.text}"))

    model = nn.ModuleList([encoder, network.text_encoder, network.from_words, network.dropout])
    fit(model, answers, length, loss_of, schedule, checkpoint, text_model)


def _attention_loss(batch: Sequence[LabelledAnswer], encoded: Encoded) -> Tensor:
    """Teaches the pooling to put its weight on the focus."""
    total = encoded.salience.new_zeros((), dtype=torch.float32)
    for answer, salience, word_ids in zip(batch, encoded.salience, encoded.word_ids, strict=True):
        words, focus = spoken_words(answer.text), spoken_words(answer.focus)
        start = next((at for at in range(len(words)) if words[at : at + len(focus)] == focus), len(words))
        inside = [token for token, word in enumerate(word_ids) if word in range(start, start + len(focus))]
        if inside:
            total = total - salience.float().log_softmax(0)[inside].logsumexp(0)
    return total / len(batch)
