"""Weights that only evaluations need. They are trained into the cache on first use, and training resumes."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from agent.lab.training.classifier import Labelled, TextClassifier
from agent.lab.training.loop import Schedule
from agent.models.language_models import fingerprint
from agent.models.loader import Models
from agent.models.weights import Pairing


def cached_weights(models: Models, name: str, depends_on: object, train: Callable[[Path], None]) -> Path:
    key = hashlib.sha256(repr(depends_on).encode()).hexdigest()[:16]
    path = models.settings.cache_folder / "evaluation" / f"{name}-{key}.safetensors"
    if not path.exists():
        print(f"Training the {name} model into {path.parent}; this is done once", file=sys.stderr)
        train(path)
        path.with_suffix(".checkpoint").unlink()
    return path


def cached_classifier(
    models: Models, name: str, base_name: str, classes: int, examples: Sequence[Labelled], schedule: Schedule
) -> TextClassifier:
    base = models.store.hub_model(base_name)

    def train(out: Path) -> None:
        TextClassifier(base, classes, None, models.device).tune(examples, schedule, out)

    weights = cached_weights(models, name, (fingerprint(Pairing(base, ())), examples, schedule), train)
    classifier = TextClassifier(base, classes, weights, models.device)
    models.hardware.speed_up(classifier.encoder)
    return classifier
