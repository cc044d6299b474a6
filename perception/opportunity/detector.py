"""The trained detector, run step by step as a person talks."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from perception.opportunity import LABELS
from perception.opportunity.calibration import choose_label, likelier_polarity
from perception.opportunity.checkpoint import load_detector
from perception.opportunity.network import Memory
from perception.opportunity.signals import Signals

REMEMBERED_TEXTS = 4


@dataclass(frozen=True)
class Trace:
    """What voice and face have shown since an instance began. Immutable, so that a discarded stretch leaves no mark."""

    memory: Memory = field(default_factory=Memory)
    summary: Tensor | None = None
    has_audio: bool = False
    has_face: bool = False


@dataclass(frozen=True)
class Verdict:
    probabilities: dict[str, float]
    from_words: dict[str, float]
    modalities: dict[str, bool]

    def label(self, threshold: float, certainty: float = 0.5) -> str:
        """`certainty` is the share of the two polarities' probability that the chosen one must have."""
        label = choose_label(self.probabilities, threshold)
        if self.probabilities[label] < certainty * (self.probabilities["negative"] + self.probabilities["positive"]):
            return "none"
        # People smile and laugh as they tell of a death: voice and face may not reverse the words.
        return label if label == likelier_polarity(self.from_words) else "none"


class Detector:
    def __init__(self, checkpoint: Path, text_base: Path, device: str) -> None:
        self.declaration, self.encoder, self.network = load_detector(checkpoint, text_base)
        self.encoder.freeze()
        self.encoder.to(device)
        self.network.to(device)
        self.read = lru_cache(REMEMBERED_TEXTS)(self.encoder.read)  # So that every head reads a turn in one pass.

    @torch.no_grad()
    def advance(self, trace: Trace, signals: Signals) -> Trace:
        if not self.network.reads_signals:
            return trace
        batch = self.network.batch([signals])
        summary, memory = self.network.advance(batch, trace.memory)
        has_audio, has_face = bool(batch.has_audio.any()), bool(batch.has_face.any())
        return replace(
            trace,
            memory=memory,
            summary=summary,
            has_audio=trace.has_audio or has_audio,
            has_face=trace.has_face or has_face,
        )

    @torch.no_grad()
    def judge(self, question: str | None, text: str, trace: Trace) -> Verdict:
        from_words = logits = self.network.word_logits(self.read(question, text).vector[None])
        if trace.summary is not None and (trace.has_audio or trace.has_face):
            logits = logits + self.network.signal_logits(trace.summary)
        modalities = {"text": bool(text.strip()), "audio": trace.has_audio, "face": trace.has_face}
        return Verdict(self._probabilities(logits), self._probabilities(from_words), modalities)

    def _probabilities(self, logits: Tensor) -> dict[str, float]:
        scaled = logits[0] / self.declaration.calibration.temperature
        return dict(zip(LABELS, scaled.softmax(0).tolist(), strict=True))
