"""`harken train detector --corpus`: the paper's RNN fusion on a user's own labelled interviews."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agent.lab.detector.calibration import calibrate
from agent.lab.detector.saving import save_detector
from agent.lab.experiment.folds import Design
from agent.lab.experiment.instances import Corpus, LabelledInstance
from agent.lab.experiment.training import (
    PRESETS,
    Example,
    Preset,
    hold_out,
    label_indices,
    predict,
    train_network,
)
from agent.lab.training.checkpoints import Checkpoint
from agent.models.loader import Models
from agent.replay.feature_cache import fingerprint
from perception.opportunity import LABELS
from perception.opportunity.checkpoint import Declaration
from perception.opportunity.metrics import Confusion
from perception.opportunity.text import TextDesign, TextEncoder
from perception.speech.acoustics import MFCC_KIND

RNN_FUSION = Design(text=True, audio=True, face=True, fusion="rnn")


def choose_preset(name: str, epochs: float | None) -> Preset:
    if name not in PRESETS:
        raise ValueError(f"there is no preset called {name}; choose {' or '.join(PRESETS)}")
    if epochs is not None and not (float(epochs).is_integer() and epochs >= 1):
        raise ValueError("on a corpus, --epochs must be a whole number from 1")
    return replace(PRESETS[name], epochs=int(epochs)) if epochs else PRESETS[name]


def frozen_encoder(models: Models) -> TextEncoder:
    return TextEncoder(models.store.hub_model(models.settings.models.corpus_text_encoder), TextDesign()).to(
        models.device
    )


def examples_of(instances: Sequence[LabelledInstance], encoder: TextEncoder | None) -> list[Example]:
    return [
        Example(
            item.interview,
            item.label,
            encoder.embed(None, item.text).cpu() if encoder else None,
            item.signals,
            item.unanimous,
        )
        for item in tqdm(instances, "Encoding words", disable=None if encoder else True)
    ]


def train_on_corpus(models: Models, corpus: Corpus, preset: Preset, out: Path) -> dict[str, Any]:
    settings, text_model = models.settings, models.settings.models.corpus_text_encoder
    face_kind = next(iter(corpus.face_kinds()), None) if settings.face.enabled else None
    corpus.cut(models, face_kind)
    encoder = frozen_encoder(models)
    examples = examples_of(corpus.instances, encoder)
    architecture = RNN_FUSION.architecture(examples, preset)
    labels = [(example.label, example.unanimous) for example in examples]
    run = fingerprint(corpus.keys, labels, asdict(preset), text_model, settings.seed)
    checkpoint = Checkpoint(out.with_suffix(".checkpoint"), run)
    network = train_network(architecture, examples, preset, settings.seed, models.device, checkpoint)
    _, held = hold_out(examples, settings.seed)
    logits = predict(network, held, preset)
    declaration = Declaration(
        architecture,
        encoder.design,
        text_model,
        MFCC_KIND if architecture.audio_width else None,
        face_kind if architecture.face_width else None,
        calibrate(logits, label_indices(held)),
        tuple(sorted({example.person for example in examples})),
    )
    save_detector(out, declaration, encoder, network)
    confusion = Confusion.of([example.label for example in held], [LABELS[index] for index in logits.argmax(1)])
    return {
        "base": text_model,
        "data": corpus.describe() | {"interviews": list(declaration.interviews)},
        "features": {"audio": declaration.audio_kind, "face": declaration.face_kind},
        "preset": asdict(preset),
        "figures": {"threshold": declaration.calibration.threshold, "held_out_people": confusion.figures()},
        "limits": "The held-out people also chose the epoch and the threshold, so their figures are optimistic.",
    }
