"""Trains the default detector from open data: first the words, then what voice and face add to them."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from agent.lab.detector.acted import Bank
from agent.lab.detector.calibration import calibrate
from agent.lab.detector.examples import Example
from agent.lab.detector.fusion import acted_signals, train_fusion
from agent.lab.detector.saving import save_detector
from agent.lab.detector.words import tune_words
from agent.lab.training.checkpoints import Checkpoint
from agent.lab.training.loop import Schedule
from dialogue.understanding.heads import Heads
from dialogue.understanding.reader import load_heads
from perception.face.embedding import FACE_KIND, FACE_WIDTH
from perception.opportunity import LABELS
from perception.opportunity.calibration import Calibration, choose_label
from perception.opportunity.checkpoint import Declaration, load_detector
from perception.opportunity.metrics import Confusion
from perception.opportunity.network import Architecture, FusionNetwork
from perception.opportunity.text import TextDesign, TextEncoder
from perception.speech.acoustics import MFCC_KIND, MFCC_WIDTH

TEXT_DESIGN = TextDesign(adapted_layers=6, reads_question=True)
NONVERBAL_LIMIT = 0.7
PAIRED_ANSWERS = 300


@dataclass(frozen=True)
class Material:
    answers: Sequence[Example]
    voices: Bank
    faces: Bank


def train_default_detector(
    text_base: Path,
    text_model: str,
    train: Material,
    unseen: Material,
    out: Path,
    schedule: Schedule,
    device: str,
) -> dict[str, object]:
    seed = schedule.seed
    torch.manual_seed(seed)
    encoder = TextEncoder(text_base, TEXT_DESIGN).to(device)
    architecture = Architecture(encoder.width, MFCC_WIDTH, FACE_WIDTH, nonverbal_limit=NONVERBAL_LIMIT)
    network = FusionNetwork(architecture).to(device)
    heads = Heads(encoder.width).to(device)
    tune_words(encoder, network, heads, train.answers, schedule, out.with_suffix(".words.checkpoint"), text_model)
    calibration, figures = calibrate_words(encoder, network, unseen.answers)
    labelled = [answer for answer in train.answers if answer.label]
    paired = random.Random(seed).sample(labelled, min(PAIRED_ANSWERS, len(labelled)))
    run = hashlib.sha256(repr((text_model, train.answers, schedule)).encode()).hexdigest()
    checkpoint = Checkpoint(out.with_suffix(".fusion.checkpoint"), run)
    train_fusion(network, *_word_logits(encoder, network, paired), train.voices, train.faces, seed, checkpoint)
    declaration = Declaration(architecture, TEXT_DESIGN, text_model, MFCC_KIND, FACE_KIND, calibration)
    save_detector(out, declaration, encoder, network, heads)
    return figures | {
        "unseen_actors": _branch_figures(network, unseen, "voice", seed),
        "unseen_faces": _branch_figures(network, unseen, "face", seed),
    }


def retrain_words(
    start: Path,
    text_base: Path,
    train: Sequence[Example],
    unseen: Sequence[Example],
    out: Path,
    schedule: Schedule,
    device: str,
) -> dict[str, object]:
    """Voice and face stay as they are: what they add to honest logits does not depend on the encoder."""
    torch.manual_seed(schedule.seed)
    declaration, encoder, network = load_detector(start, text_base)
    if declaration.text != TEXT_DESIGN:
        raise ValueError(f"{start} was trained on a corpus; go on from a detector that was trained on open data")
    heads = (load_heads(start) or Heads(encoder.width)).requires_grad_().to(device)
    checkpoint = out.with_suffix(".words.checkpoint")
    tune_words(encoder.to(device), network.to(device), heads, train, schedule, checkpoint, declaration.text_model)
    calibration, figures = calibrate_words(encoder, network, unseen)
    save_detector(out, replace(declaration, calibration=calibration), encoder, network, heads)
    return figures


def calibrate_words(
    encoder: TextEncoder, network: FusionNetwork, unseen: Sequence[Example]
) -> tuple[Calibration, dict[str, object]]:
    """On real words. The temperature is folded into the weights, so that voice and face add to honest logits."""
    answers = [answer for answer in unseen if answer.label and answer.is_real]
    logits, labels = _word_logits(encoder, network.eval(), answers)
    calibration = calibrate(logits, labels)
    network.from_words.weight.data /= calibration.temperature
    chances = (logits / calibration.temperature).softmax(1)
    chosen = [choose_label(dict(zip(LABELS, row, strict=True)), calibration.threshold) for row in chances]
    confusion = Confusion.of([LABELS[label] for label in labels], chosen)
    return calibration.folded(), {"threshold": calibration.threshold, "held_out_words": confusion.figures()}


@torch.no_grad()
def _word_logits(encoder: TextEncoder, network: FusionNetwork, answers: Sequence[Example]) -> tuple[Tensor, Tensor]:
    vectors = torch.stack([encoder.embed(answer.question, answer.text) for answer in answers])
    return network.word_logits(vectors).cpu(), torch.tensor([LABELS.index(answer.label or "") for answer in answers])


@torch.no_grad()
def _branch_figures(network: FusionNetwork, unseen: Material, branch: str, seed: int) -> dict[str, float]:
    """Which way one modality alone pushes, on equally many sequences of each feeling."""
    rng = random.Random(seed)
    truths = [label for label in LABELS for _ in range(150)]
    shown = [(label, None) if branch == "voice" else (None, label) for label in truths]
    sequences = [acted_signals(unseen.voices, unseen.faces, voice, face, 2, rng) for voice, face in shown]
    summary, _ = network.advance(network.batch(sequences))
    pushed = [LABELS[index] for index in network.signal_logits(summary).argmax(1)]
    return Confusion.of(truths, pushed).figures() | {"majority_class": round(1 / len(LABELS), 3)}
