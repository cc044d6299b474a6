"""Tunes the text encoder, with the detector's text branch and the other heads on it."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from agent.lab.detector.examples import Example
from agent.lab.training.loop import Schedule, fit
from dialogue.understanding.heads import CLASSES, POLARITIES, Heads, option_logits
from perception.opportunity import LABELS
from perception.opportunity.network import FusionNetwork
from perception.opportunity.text import QUESTION_WORDS, WINDOW_WORDS, Encoded, TextEncoder, spoken_words

SCHEDULE = Schedule(epochs=1, learning_rate=8e-4, batch_size=24)
QUESTION_DROPOUT = 0.3
NEEDS_QUESTION_WORDS = 12
HEAD_WEIGHTS = {"gravity": 0.5, "mixed": 0.5}
ATTENTION_WEIGHT, FOCUS_WEIGHT = 0.1, 0.2


def tune_words(
    encoder: TextEncoder,
    network: FusionNetwork,
    heads: Heads,
    examples: Sequence[Example],
    schedule: Schedule,
    checkpoint: Path,
    text_model: str,
) -> None:
    def loss_of(batch: list[Example]) -> Tensor:
        encoder.encoder.eval()  # Its own dropout slows a short run more than it regularises.
        # Recordings may have no question, so texts sometimes lose theirs. A batch at a time, to save padding.
        unasked = torch.rand(()) < QUESTION_DROPOUT
        questions = [None if unasked and _stands_alone(item) else item.question for item in batch]
        encoded = encoder(questions, [spoken_words(item.text)[:WINDOW_WORDS] for item in batch])
        losses = [
            _label_loss(batch, network.word_logits(encoded.vectors).float()),
            _focus_loss(batch, encoded, heads),
            _option_loss(batch, encoded, heads, encoder),
            *(HEAD_WEIGHTS.get(name, 1) * _head_loss(batch, encoded, heads, name) for name in CLASSES),
        ]
        return torch.stack(losses).sum() / len(batch)

    def length(item: Example) -> int:
        return len(spoken_words(item.text)) + min(len(spoken_words(item.question or "")), QUESTION_WORDS)

    model = nn.ModuleList([encoder, network.text_encoder, network.from_words, network.dropout, heads])
    fit(model, examples, length, loss_of, schedule, checkpoint, text_model)


def _stands_alone(item: Example) -> bool:
    return not item.needs_question and (len(item.text.split()) > NEEDS_QUESTION_WORDS or not item.focus)


def _label_loss(batch: Sequence[Example], logits: Tensor) -> Tensor:
    targets = torch.tensor([LABELS.index(item.label) if item.label else -100 for item in batch], device=logits.device)
    felt = (targets == 0) | (targets == 1)
    loss = cross_entropy(logits, targets, label_smoothing=0.01, reduction="sum")
    # A wrong polarity is the worst mistake, so it is punished beyond any other.
    return loss + cross_entropy(logits[felt, :2], targets[felt], reduction="sum")


def _head_loss(batch: Sequence[Example], encoded: Encoded, heads: Heads, name: str) -> Tensor:
    targets = [CLASSES[name].index(item.targets[name]) if name in item.targets else -100 for item in batch]
    logits = heads.logits(name, encoded)
    return cross_entropy(logits, torch.tensor(targets, device=logits.device), reduction="sum")


def _focus_loss(batch: Sequence[Example], encoded: Encoded, heads: Heads) -> Tensor:
    """The focus head learns its ends, and the detector's pooling to put its weight there."""
    total = encoded.states.new_zeros(())
    for row, item in enumerate(batch):
        if item.focus and item.label in POLARITIES and item.focus[-1] in encoded.word_ids[row]:
            logits = heads.focus_logits(encoded, row)[POLARITIES.index(item.label)]
            ends = torch.tensor([item.focus[0], item.focus[-1]], device=logits.device).clamp(max=logits.shape[1] - 1)
            inside = [token for token, word in enumerate(encoded.word_ids[row]) if word in item.focus]
            attended = encoded.salience[row].float().log_softmax(0)[inside].logsumexp(0)
            total = total + FOCUS_WEIGHT * cross_entropy(logits, ends) - ATTENTION_WEIGHT * attended
    return total


def _option_loss(batch: Sequence[Example], encoded: Encoded, heads: Heads, encoder: TextEncoder) -> Tensor:
    total, offered = encoded.states.new_zeros(()), sorted({option for item in batch for option in item.options})
    if not offered:
        return total
    vectors = heads.logits("option", encoder([None] * len(offered), [spoken_words(option) for option in offered]))
    for item, answer in zip(batch, heads.logits("option", encoded), strict=True):
        if item.options:
            logits = option_logits(answer, vectors[[offered.index(option) for option in item.options]])
            total = total - logits.log_softmax(0)[0 if item.option is None else 1 + item.option]
    return total
