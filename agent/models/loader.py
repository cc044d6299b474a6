"""Loads each model once, when it is first needed, for all interviews to share."""

import importlib
import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from huggingface_hub import logging as hub_logging
from transformers.utils import logging as transformers_logging

from agent.models.gpu_whisper import gpu_whisper_obstacle
from agent.models.hardware import Hardware
from agent.models.language_models import load_language_model, load_speaker, prepare_quantised
from agent.models.opencv import provide_opencv
from agent.models.store import ModelStore, sha256
from agent.models.weights import Pairing, base_name, critic_file, pair
from agent.settings.paths import SHIPPED_WEIGHTS
from agent.settings.schema import NO_WEIGHTS, Settings
from dialogue.causes.focus import FocusFinder
from dialogue.causes.gee import Gee
from dialogue.endings.judge import EndingJudge
from dialogue.models.spotter import Spotter
from dialogue.replies.composer import Composer
from dialogue.replies.critic import Critic
from dialogue.risk.classifier import RiskClassifier
from dialogue.understanding.reader import Understanding, load_heads
from perception.face.embedding import FACE_KIND
from perception.opportunity.checkpoint import read_declaration
from perception.opportunity.detector import Detector, Verdict

if TYPE_CHECKING:
    from agent.models.voice import Voice
    from dialogue.identifiers.names import NameFinder
    from perception.face.reader import FaceReader
    from perception.speech.transcription import Transcriber


class Models:
    def __init__(self, settings: Settings) -> None:
        self.hardware = Hardware.choose(settings)
        self.device, self.threads = self.hardware.device, self.hardware.threads
        self.settings = settings.with_profile("gpu") if self.device == "cuda" else settings
        self.store = ModelStore(settings.cache_folder)
        # Settled here, as records, locks and cache keys all take Whisper's name from the settings.
        self.whisper_obstacle = gpu_whisper_obstacle() if self.device == "cuda" else None
        if self.whisper_obstacle:
            names = self.settings.models.model_copy(update={"whisper": settings.models.whisper})
            self.settings = self.settings.model_copy(update={"models": names})
            print(f"Whisper runs on the CPU, as {self.whisper_obstacle}", file=sys.stderr)
        self.face_obstacle: str | None = None
        torch.set_num_threads(self.threads)
        hub_logging.set_verbosity_error()
        transformers_logging.set_verbosity_error()
        # Its `disable_progress_bar` would hide the downloads' progress too.
        transformers_logging.set_tqdm_hook(lambda bar, items, options: bar(*items, **options | {"disable": True}))

    def fetch(self) -> None:
        """Put on disk everything that the settings name."""
        names = self.settings.models
        detectors = (self.settings.weights_file("detector"), SHIPPED_WEIGHTS["detector"])
        for name in (names.face_embedder, *(read_declaration(path).text_model for path in detectors)):
            self.store.hub_model(name)
        pairings = {name: self.pairing(name) for name in self._adapted}
        for name in ("speaker", "gee"):
            prepare_quantised(pairings[name], self.store, self.hardware)
        self.store.whisper(names.whisper)
        self.store.voice(names.voice)
        _ = self._face_finder

    def digests(self) -> dict[str, str]:
        """A hash of the contents of each model that a live interview uses."""
        names, store = self.settings.models, self.store
        bases = {name: self.pairing(name).base for name in self._adapted}
        bases["text_model"] = store.hub_model(read_declaration(self.settings.weights_file("detector")).text_model)
        bases |= {name: store.hub_model(getattr(names, name)) for name in ("face_embedder", "whisper")}
        files = {
            name: sorted(file for file in folder.iterdir() if file.suffix in (".safetensors", ".bin"))
            for name, folder in bases.items()
        }
        files["voice"] = [store.voice(names.voice)]
        digests = {name: " ".join(map(sha256, found)) for name, found in files.items()}
        digests["face_finder"] = sha256(self._face_finder) if self._face_finder else NO_WEIGHTS
        weights = dict.fromkeys(self._adapted, NO_WEIGHTS) | self._weights_sha256()
        return digests | {f"{name}_weights": digest for name, digest in weights.items()}

    def _weights_sha256(self) -> dict[str, str]:
        hashes = {name: sha256(self.settings.weights_file(name)) for name in ("detector", "endings")}
        if critic := critic_file(self.settings, self.pairing("speaker")):
            hashes["critic"] = sha256(critic)
        return hashes | {name: sha256(adapter) for name in self._adapted for adapter in self.pairing(name).adapters}

    @property
    def _adapted(self) -> list[str]:
        return ["gee", "speaker", "risk", *(name for name in ("focus", "loss") if getattr(self.settings.weights, name))]

    def unload(self, name: str) -> None:
        """Its next use loads another."""
        vars(self).pop(name, None)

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
            "whisper": self.settings.models.whisper,
            "whisper_device": self.whisper_device,
            "face": self.face_kind,
        }

    @property
    def whisper_device(self) -> str:
        """On a GPU this loads Whisper, as only then is it certain."""
        return self.transcriber.device if self.device == "cuda" and not self.whisper_obstacle else "cpu"

    @cached_property
    def detector(self) -> Detector:
        return self._load_detector(self.settings.weights_file("detector"))

    def _load_detector(self, checkpoint: Path) -> Detector:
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
        kind = self.detector.declaration.face_kind if self.settings.face.enabled else None
        return None if kind == FACE_KIND and not self._face_finder else kind

    @cached_property
    def _face_finder(self) -> Path | None:
        """None, with `face_obstacle` set, where it cannot be had."""
        wanted, own_copy = self.settings.face.enabled, self.settings.models.face_finder
        finder = self.store.face_finder(own_copy) if own_copy else None  # A wrong path is the user's to mend.
        try:
            if wanted:
                provide_opencv(self.store)
                importlib.import_module("perception.face.alignment")
            return finder or self.store.face_finder("")
        except ImportError as error:
            self.face_obstacle = f"MediaPipe does not load here ({error})"
        except ValueError as error:
            self.face_obstacle = str(error)
        if wanted:
            print(f"The face is masked, and only words and voice are used: {self.face_obstacle}", file=sys.stderr)
        return None

    @cached_property
    def risk(self) -> RiskClassifier:
        base, (weights,) = self.pairing("risk")
        classifier = RiskClassifier(base, weights, self.device)
        self.hardware.speed_up(classifier.encoder)
        return classifier

    @cached_property
    def understanding(self) -> Understanding:
        """On the detector's own encoder, unless it is a user's that has no heads."""
        if heads := load_heads(self.settings.weights_file("detector")):
            reader = self.detector
        else:
            reader, heads = self._load_detector(SHIPPED_WEIGHTS["detector"]), load_heads(SHIPPED_WEIGHTS["detector"])
        assert heads
        own = {name: self.pairing(name) for name in ("focus", "loss") if name in self._adapted}
        finder = FocusFinder(own["focus"].base, own["focus"].adapters[0], self.device) if "focus" in own else None
        spotter = Spotter(own["loss"].base, own["loss"].adapters[0], self.device) if "loss" in own else None
        return Understanding(reader.read, heads.to(self.device), finder, spotter)

    @cached_property
    def gee(self) -> Gee:
        pairing = self.pairing("gee")
        return Gee(load_language_model(pairing, self.store, self.hardware), pairing.adapters[0])

    @cached_property
    def composer(self) -> Composer:
        pairing = self.pairing("speaker")
        speaker, critic = load_speaker(pairing, self.store, self.hardware), critic_file(self.settings, pairing)
        return Composer(self.understanding, self.gee, speaker, Critic(critic) if critic else None)

    @cached_property
    def endings(self) -> EndingJudge:
        return EndingJudge(self.settings.weights_file("endings"))

    @cached_property
    def names(self) -> "NameFinder":
        from dialogue.identifiers.names import NameFinder

        finder = NameFinder(self.store.hub_model(self.settings.models.names), self.device)
        self.hardware.speed_up(finder.model)
        return finder

    @cached_property
    def transcriber(self) -> "Transcriber":
        from perception.speech.transcription import Transcriber

        model = self.store.whisper(self.settings.models.whisper)
        if self.device == "cuda" and not self.whisper_obstacle:
            try:
                return Transcriber(model, "cuda", self.threads)
            except (RuntimeError, ValueError) as error:  # As when it is full. The model stays the one that is named.
                self.whisper_obstacle = f"CTranslate2 cannot use the GPU ({error})"
                print(f"Whisper runs on the CPU, as {self.whisper_obstacle}", file=sys.stderr)
        with self.store.loading(model):
            return Transcriber(model, "cpu", self.threads)

    @cached_property
    def faces(self) -> "FaceReader":
        if not (finder := self._face_finder):
            raise ValueError(f"faces cannot be read: {self.face_obstacle}")
        provide_opencv(self.store)
        from perception.face.reader import FaceReader

        embedder = self.store.hub_model(self.settings.models.face_embedder)
        return FaceReader(
            finder, embedder, self.device, self.hardware.dtype if self.device == "cuda" else torch.float32
        )

    @cached_property
    def voice(self) -> "Voice":
        from agent.models.voice import Voice

        return Voice(self.store.voice(self.settings.models.voice), self.device, self.threads)
