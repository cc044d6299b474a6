"""Loads each model once, when it is first needed, for all interviews to share."""

import sys
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from transformers.utils import logging as transformers_logging

from agent.models.hardware import Hardware
from agent.models.language_models import load_language_model, load_speaker, prepare_int8
from agent.models.opencv import provide_opencv
from agent.models.seals import sha256
from agent.models.store import ModelStore
from agent.models.weights import Pairing, base_name, pair
from agent.settings.schema import NO_WEIGHTS, Settings
from dialogue.causes.focus import FocusFinder
from dialogue.causes.gee import Gee
from dialogue.endings.judge import EndingJudge
from dialogue.models.spotter import Spotter
from dialogue.replies.composer import Composer
from perception.opportunity.checkpoint import read_declaration
from perception.opportunity.detector import Detector, Verdict

if TYPE_CHECKING:
    from agent.models.voice import Voice
    from perception.face.reader import FaceReader
    from perception.speech.transcription import Transcriber

ADAPTED = ("gee", "focus", "speaker", "risk", "loss")


class Models:
    def __init__(self, settings: Settings) -> None:
        self.hardware = Hardware.choose(settings)
        self.device, self.threads = self.hardware.device, self.hardware.threads
        self.settings = settings.with_profile("gpu") if self.device == "cuda" else settings
        self.store = ModelStore(settings.cache_folder)
        self._cpu_whisper = settings.models.whisper
        torch.set_num_threads(self.threads)
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()

    def fetch(self) -> None:
        """Put on disk everything that the settings name, and mend what is damaged."""
        self.store.read_everything_once()
        names = self.settings.models
        text_model = read_declaration(self.settings.weights_file("detector")).text_model
        for name in (names.face_embedder, text_model):
            self.store.hub_model(name)
        pairings = {name: self.pairing(name) for name in ADAPTED}
        for name in ("speaker", "gee"):
            prepare_int8(pairings[name], self.store, self.hardware)
        for whisper in {names.whisper, self._cpu_whisper}:
            self.store.whisper(whisper)
        self.store.voice(names.voice)
        self.store.face_finder(names.face_finder)
        if self.settings.face.enabled:
            provide_opencv(self.store)

    def digests(self) -> dict[str, str]:
        """A hash of the contents of each model that a live interview uses."""
        names, store = self.settings.models, self.store
        bases = {name: self.pairing(name).base for name in ADAPTED}
        bases["text_model"] = store.hub_model(read_declaration(self.settings.weights_file("detector")).text_model)
        bases |= {name: store.hub_model(getattr(names, name)) for name in ("face_embedder", "whisper")}
        files = {
            name: sorted(file for file in folder.iterdir() if file.suffix in (".safetensors", ".bin"))
            for name, folder in bases.items()
        }
        files |= {"voice": [store.voice(names.voice)], "face_finder": [store.face_finder(names.face_finder)]}
        digests = {name: " ".join(map(sha256, found)) for name, found in files.items()}
        weights = dict.fromkeys(ADAPTED, NO_WEIGHTS) | self._weights_sha256()
        return digests | {f"{name}_weights": digest for name, digest in weights.items()}

    def _weights_sha256(self) -> dict[str, str]:
        hashes = {name: sha256(self.settings.weights_file(name)) for name in ("detector", "endings")}
        return hashes | {name: sha256(adapter) for name in ADAPTED for adapter in self.pairing(name).adapters}

    def pairing(self, name: str) -> Pairing:
        return pair(self.settings, self.store, name)

    @cached_property
    def provenance(self) -> dict[str, object]:
        precision = str(self.hardware.dtype).removeprefix("torch.")
        return {
            "device": self.device,
            "precision": precision,
            "weights_sha256": self._weights_sha256(),
            "speaker": base_name(self.settings, "speaker"),
            "text_model": self.detector.declaration.text_model,
        }

    @cached_property
    def detector(self) -> Detector:
        checkpoint = self.settings.weights_file("detector")
        detector = Detector(checkpoint, self.store.hub_model(read_declaration(checkpoint).text_model), self.device)
        self.hardware.speed_up(detector.encoder.encoder)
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
    def risk(self) -> Spotter:
        return self._spotter("risk")

    @cached_property
    def loss(self) -> Spotter:
        return self._spotter("loss")

    def _spotter(self, name: str) -> Spotter:
        base, (weights,) = self.pairing(name)
        classifier = Spotter(base, weights, self.device)
        self.hardware.speed_up(classifier.tagger.encoder)
        return classifier

    @cached_property
    def gee(self) -> Gee:
        pairing = self.pairing("gee")
        return Gee(load_language_model(pairing, self.store, self.hardware), pairing.adapters[0])

    @cached_property
    def composer(self) -> Composer:
        base, (weights,) = self.pairing("focus")
        finder = FocusFinder(base, weights, self.device)
        self.hardware.speed_up(finder.tagger.encoder)
        speaker = load_speaker(self.pairing("speaker"), self.store, self.hardware)
        return Composer(finder, self.gee, speaker, self.detector.judge_phrases)

    @cached_property
    def endings(self) -> EndingJudge:
        return EndingJudge(self.settings.weights_file("endings"))

    @cached_property
    def transcriber(self) -> "Transcriber":
        from perception.speech.transcription import Transcriber

        if self.device == "cuda":
            model = self.store.whisper(self.settings.models.whisper)
            try:
                return Transcriber(model, "cuda", self.threads)
            except (RuntimeError, ValueError) as error:
                print(f"Whisper runs on the CPU, as CTranslate2 cannot use the GPU: {error}", file=sys.stderr)
        return Transcriber(self.store.whisper(self._cpu_whisper), "cpu", self.threads)

    @cached_property
    def faces(self) -> "FaceReader":
        provide_opencv(self.store)
        try:
            from perception.face.reader import FaceReader
        except ImportError as error:
            raise ValueError(
                f"faces cannot be read ({error}); run `harken doctor`, or set face.enabled=false"
            ) from error
        names = self.settings.models
        finder, embedder = self.store.face_finder(names.face_finder), self.store.hub_model(names.face_embedder)
        return FaceReader(
            finder, embedder, self.device, self.hardware.dtype if self.device == "cuda" else torch.float32
        )

    @cached_property
    def voice(self) -> "Voice":
        from agent.models.voice import Voice

        return Voice(self.store.voice(self.settings.models.voice), self.device, self.threads)
