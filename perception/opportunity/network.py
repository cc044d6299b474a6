"""The fusion network of Tavabi et al., with masks for missing modalities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from perception.opportunity import LABELS
from perception.opportunity.signals import AUDIO_FRAMES_PER_STEP, Signals

HIDDEN = 128
DROPOUT = 0.2


@dataclass(frozen=True)
class Architecture:
    """A width of 0 leaves a modality out. Static fusion of a single modality is the paper's unimodal model."""

    text_width: int
    audio_width: int
    face_width: int
    fusion: Literal["rnn", "static"] = "rnn"
    audio_stack: int = 4  # Frames that the audio GRU reads at once; the paper reads one.
    project_face: bool = True  # The paper's further linear layer after ResNet's GRU.
    nonverbal_limit: float | None = None  # The most that voice and face may add to, or take from, a logit.


class Batch(NamedTuple):
    audio: Tensor
    has_audio: Tensor
    face: Tensor
    has_face: Tensor
    lengths: Tensor


class Memory(NamedTuple):
    """The GRUs' states, which carry an instance from one stretch of speech to the next."""

    audio: Tensor | None = None
    face: Tensor | None = None
    fused: Tensor | None = None


FRESH = Memory()


class Standardise(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def measure(self, rows: Tensor) -> None:
        deviation = rows.std(0)
        self.mean.copy_(rows.mean(0))
        self.deviation.copy_(deviation.clamp(min=0.1 * float(deviation.mean()) + 1e-6))

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) / self.deviation).clamp(-6, 6)


class FusionNetwork(nn.Module):
    """The paper's last linear layer reads the text embedding beside the voice-and-face summary.

    Here its two halves are kept apart, which is the same sum, so that the second can be masked and bounded.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.dropout = nn.Dropout(DROPOUT)
        self.bias = nn.Parameter(torch.zeros(len(LABELS)))
        if architecture.text_width:
            self.text_encoder = nn.Linear(architecture.text_width, HIDDEN)
            self.from_words = nn.Linear(HIDDEN, len(LABELS), bias=False)
        if architecture.audio_width:
            self.audio_scale = Standardise(architecture.audio_width)
            self.audio_gru = nn.GRU(architecture.audio_width * architecture.audio_stack, HIDDEN, batch_first=True)
        if architecture.face_width:
            self.face_scale = Standardise(architecture.face_width)
            self.face_gru = nn.GRU(architecture.face_width, HIDDEN, batch_first=True)
            self.face_projection = nn.Linear(HIDDEN, HIDDEN) if architecture.project_face else nn.Identity()
        streams = bool(architecture.audio_width) + bool(architecture.face_width)
        if streams and architecture.fusion == "rnn":
            self.fusion_gru = nn.GRU(streams * (HIDDEN + 1), HIDDEN, batch_first=True)
            self.from_signals = nn.Linear(HIDDEN, len(LABELS), bias=False)
        elif streams:
            self.from_signals = nn.Linear(streams * HIDDEN, len(LABELS), bias=False)
        self.reads_signals = streams > 0

    def forward(self, text: Tensor | None, batch: Batch | None) -> Tensor:
        """Logits for whole instances."""
        logits: Tensor = self.bias if text is None else self.word_logits(text)
        if batch is not None and self.reads_signals:
            summary, _ = self.advance(batch)
            present = (batch.has_audio | batch.has_face).any(1, keepdim=True)
            logits = logits + self.signal_logits(summary) * present
        return logits

    def word_logits(self, text: Tensor) -> Tensor:
        if not self.architecture.text_width:
            return self.bias.expand(len(text), -1)
        logits: Tensor = self.bias + self.from_words(self.dropout(self.text_encoder(text)))
        return logits

    def signal_logits(self, summary: Tensor) -> Tensor:
        logits: Tensor = self.from_signals(self.dropout(summary))
        limit = self.architecture.nonverbal_limit
        return logits if limit is None else limit * torch.tanh((logits - logits.mean(-1, keepdim=True)) / limit)

    def advance(self, batch: Batch, memory: Memory = FRESH) -> tuple[Tensor, Memory]:
        """Read more steps. The memory that comes back is right only for rows without padding."""
        streams, memory = self.streams(batch, memory)
        rows = torch.arange(len(batch.lengths))
        if self.architecture.fusion == "static":
            last = [outputs[rows, mask.cumsum(1).argmax(1)] for outputs, mask in streams]
            return torch.cat(last, -1), memory
        steps = torch.cat([part for outputs, mask in streams for part in (outputs, mask[..., None].float())], -1)
        outputs, fused = self.fusion_gru(steps, memory.fused)
        return outputs[rows, batch.lengths - 1], memory._replace(fused=fused)

    def streams(self, batch: Batch, memory: Memory) -> tuple[list[tuple[Tensor, Tensor]], Memory]:
        """Each modality's GRU outputs on the common grid, zero where it is missing, with its mask."""
        streams = []
        if self.architecture.audio_width:
            reads_a_step = AUDIO_FRAMES_PER_STEP // self.architecture.audio_stack
            frames = self.audio_scale(batch.audio) * batch.has_audio[..., None, None]
            outputs, state = self.audio_gru(frames.reshape(len(frames), -1, self.audio_gru.input_size), memory.audio)
            streams.append((outputs[:, reads_a_step - 1 :: reads_a_step] * batch.has_audio[..., None], batch.has_audio))
            memory = memory._replace(audio=state)
        if self.architecture.face_width:
            outputs, state = self.face_gru(self.face_scale(batch.face) * batch.has_face[..., None], memory.face)
            streams.append((self.face_projection(outputs) * batch.has_face[..., None], batch.has_face))
            memory = memory._replace(face=state)
        return streams, memory

    def batch(self, instances: Sequence[Signals]) -> Batch:
        """Pad instances to one length. A modality that this network does not read is masked."""
        shape = (len(instances), max(map(len, instances)))
        audio = torch.zeros(*shape, AUDIO_FRAMES_PER_STEP, self.architecture.audio_width)
        face = torch.zeros(*shape, self.architecture.face_width)
        has_audio, has_face = torch.zeros(shape, dtype=torch.bool), torch.zeros(shape, dtype=torch.bool)
        for row, signals in enumerate(instances):
            if self.architecture.audio_width and signals.has_audio.any():
                audio[row, : len(signals)] = torch.from_numpy(signals.audio)
                has_audio[row, : len(signals)] = torch.from_numpy(signals.has_audio)
            if self.architecture.face_width and signals.has_face.any():
                face[row, : len(signals)] = torch.from_numpy(signals.face)
                has_face[row, : len(signals)] = torch.from_numpy(signals.has_face)
        lengths = torch.tensor([len(signals) for signals in instances])
        return Batch(*(tensor.to(self.bias.device) for tensor in (audio, has_audio, face, has_face, lengths)))
