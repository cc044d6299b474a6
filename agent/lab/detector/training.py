"""Trains the default detector from open data: first the words, then what voice and face add to them."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from agent.lab.detector.acted import Bank
from agent.lab.detector.calibration import calibrate
from agent.lab.detector.fusion import acted_signals, train_fusion
from agent.lab.detector.saving import save_detector
from agent.lab.detector.words import LabelledAnswer, tune_words
from agent.lab.training.checkpoints import Checkpoint
from agent.lab.training.loop import Schedule
from perception.face.embedding import FACE_KIND, FACE_WIDTH
from perception.opportunity import LABELS
from perception.opportunity.calibration import choose_label
from perception.opportunity.checkpoint import Declaration
from perception.opportunity.metrics import Confusion
from perception.opportunity.network import Architecture, FusionNetwork
from perception.opportunity.text import TextDesign, TextEncoder
from perception.speech.acoustics import MFCC_KIND, MFCC_WIDTH

TEXT_DESIGN = TextDesign(adapted_layers=6, reads_question=True)
NONVERBAL_LIMIT = 0.7
PAIRED_ANSWERS = 300


@dataclass(frozen=True)
class Material:
    answers: Sequence[LabelledAnswer]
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
    tune_words(encoder, network, train.answers, schedule, out.with_suffix(".words.checkpoint"), text_model)
    network.eval()

    logits, labels = _word_logits(encoder, network, unseen.answers)
    calibration = calibrate(logits, labels)
    # With the temperature folded into the words' weights, voice and face are trained against honest logits.
    network.from_words.weight.data /= calibration.temperature
    logits = logits / calibration.temperature
    calibration = calibration.folded()

    paired = random.Random(seed).sample(train.answers, min(PAIRED_ANSWERS, len(train.answers)))
    run = hashlib.sha256(repr((text_model, train.answers, schedule)).encode()).hexdigest()
    checkpoint = Checkpoint(out.with_suffix(".fusion.checkpoint"), run)
    train_fusion(network, *_word_logits(encoder, network, paired), train.voices, train.faces, seed, checkpoint)
    save_detector(
        out, Declaration(architecture, TEXT_DESIGN, text_model, MFCC_KIND, FACE_KIND, calibration), encoder, network
    )
    chosen = [choose_label(dict(zip(LABELS, row, strict=True)), calibration.threshold) for row in logits.softmax(1)]
    return {
        "threshold": calibration.threshold,
        "held_out_words": Confusion.of([answer.label for answer in unseen.answers], chosen).figures(),
        "unseen_actors": _branch_figures(network, unseen, "voice", seed),
        "unseen_faces": _branch_figures(network, unseen, "face", seed),
    }


@torch.no_grad()
def _word_logits(
    encoder: TextEncoder, network: FusionNetwork, answers: Sequence[LabelledAnswer]
) -> tuple[Tensor, Tensor]:
    vectors = torch.stack([encoder.embed(answer.question, answer.text) for answer in answers])
    return network.word_logits(vectors).cpu(), torch.tensor([LABELS.index(answer.label) for answer in answers])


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
