"""Loads each model once, when it is first needed, for all interviews to share."""

import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from transformers.utils import logging as transformers_logging

from agent.cpu_kernels import pack_linear_layers
from agent.model_store import ModelStore, sha256
from agent.paths import SHIPPED_WEIGHTS
from agent.settings import Settings
from dialogue.causes.focus import FocusFinder
from dialogue.causes.gee import Gee
from dialogue.replies.composer import Composer
from dialogue.replies.speaker import Speaker
from dialogue.risk.classifier import RiskClassifier
from perception.opportunity.checkpoint import read_declaration
from perception.opportunity.detector import Detector, Verdict

if TYPE_CHECKING:
    from agent.voice import Voice
    from perception.face.reader import FaceReader
    from perception.speech.transcription import Transcriber

MAX_DEFAULT_THREADS = 8


def choose_device(wanted: str) -> str:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is cuda, but PyTorch finds no GPU; install a CUDA build, or set device=auto")
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Models:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = ModelStore(settings.cache_folder)
        self.device = choose_device(settings.device)
        self.threads = settings.threads or min(usable_cores(), MAX_DEFAULT_THREADS)
        torch.set_num_threads(self.threads)
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()

    def fetch(self) -> None:
        """Put on disk everything that the settings name."""
        names = self.settings.models
        text_model = read_declaration(self.settings.weights_file("detector")).text_model
        for name in (names.gee, names.speaker, names.focus, names.risk, names.face_embedder, text_model):
            self.store.hub_model(name)
        self.store.whisper(names.whisper)
        self.store.voice(names.voice)
        self.store.face_finder(names.face_finder)

    @cached_property
    def provenance(self) -> dict[str, object]:
        hashes = {name: sha256(self.settings.weights_file(name)) for name in SHIPPED_WEIGHTS}
        return {"device": self.device, "weights_sha256": hashes, "text_model": self.detector.declaration.text_model}

    @cached_property
    def detector(self) -> Detector:
        checkpoint = self.settings.weights_file("detector")
        detector = Detector(checkpoint, self.store.hub_model(read_declaration(checkpoint).text_model), self.device)
        pack_linear_layers(detector.encoder.encoder)
        return detector

    @property
    def threshold(self) -> float:
        """Before it adapts to an interview."""
        wanted, calibration = self.settings.detector, self.detector.declaration.calibration
        if wanted.threshold != "auto":
            return wanted.threshold
        return calibration.threshold_for(wanted.precision) if wanted.precision else calibration.threshold

    def label(self, verdict: Verdict) -> str:
        """For an instance judged on its own."""
        return verdict.label(self.threshold, self.settings.detector.polarity_certainty)

    @property
    def face_kind(self) -> str | None:
        """The only kind of face features that may be fed to the detector."""
        return self.detector.declaration.face_kind if self.settings.face.enabled else None

    @cached_property
    def risk(self) -> RiskClassifier:
        base = self.store.hub_model(self.settings.models.risk)
        classifier = RiskClassifier(base, self.settings.weights_file("risk"), self.device)
        pack_linear_layers(classifier.tagger.encoder)
        return classifier

    @cached_property
    def gee(self) -> Gee:
        gee = Gee(self.store.hub_model(self.settings.models.gee), self.settings.weights_file("gee"), self.device)
        pack_linear_layers(gee.model.network.base_model)
        return gee

    @cached_property
    def composer(self) -> Composer:
        names, weights = self.settings.models, self.settings.weights_file
        finder = FocusFinder(self.store.hub_model(names.focus), weights("focus"), self.device)
        speaker = Speaker(self.store.hub_model(names.speaker), weights("speaker"), self.device)
        pack_linear_layers(finder.tagger.encoder)
        pack_linear_layers(speaker.model.network.base_model)
        return Composer(finder, self.gee, speaker, self.detector.judge_phrases)

    @cached_property
    def transcriber(self) -> "Transcriber":
        from perception.speech.transcription import Transcriber

        model = self.store.whisper(self.settings.models.whisper)
        if self.device == "cuda":
            try:
                return Transcriber(model, "cuda", self.threads)
            except (RuntimeError, ValueError) as error:
                print(f"Whisper runs on the CPU, as CTranslate2 cannot use the GPU: {error}", file=sys.stderr)
        return Transcriber(model, "cpu", self.threads)

    @cached_property
    def faces(self) -> "FaceReader":
        try:
            from perception.face.reader import FaceReader
        except ImportError as error:
            raise ValueError(
                f"OpenCV cannot be loaded ({error}); replace opencv-contrib-python with "
                "opencv-contrib-python-headless, or set face.enabled=false"
            ) from error
        names = self.settings.models
        return FaceReader(
            self.store.face_finder(names.face_finder), self.store.hub_model(names.face_embedder), self.device
        )

    @cached_property
    def voice(self) -> "Voice":
        from agent.voice import Voice

        return Voice(self.store.voice(self.settings.models.voice), self.device, self.threads)
