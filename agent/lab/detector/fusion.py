"""Gives words a voice and a face. No open set has all three from one person, so the pairs are artificial."""

import random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from agent.lab.detector.acted import Bank
from agent.lab.training.checkpoints import Checkpoint
from agent.lab.training.loop import run_steps
from perception.opportunity import LABELS
from perception.opportunity.network import FusionNetwork
from perception.opportunity.signals import Signals, on_grid
from perception.speech.acoustics import FRAMES_PER_S

# How often each label's voice or face looks negative, positive and neutral. Most do not show the news, and people
# smile as they tell of hardship far more often than they weep at good fortune.
SHOWN = {"negative": (0.35, 0.07, 0.58), "positive": (0.03, 0.39, 0.58), "none": (0.06, 0.08, 0.86)}
DURATIONS_S = (1, 2, 3, 3, 4, 4, 6, 6, 8, 12, 20, 45)
STEPS = 600
LEARNING_RATE = 1.5e-3
BATCH_SIZE = 32


def acted_signals(
    voices: Bank, faces: Bank, voice: str | None, face: str | None, duration_s: float, rng: random.Random
) -> Signals:
    """A sequence that shows the given feelings; None leaves a modality out."""
    frames = None
    if voice:
        clips = [rng.choice(voices[voice])]
        while sum(map(len, clips)) < duration_s * FRAMES_PER_S:
            clips.append(rng.choice(voices[voice]))
        frames = np.concatenate(clips)
    stills = []
    if face:
        # Each still is held for a while, and now and then the face is out of view.
        seen_s, still = 0.0, rng.choice(faces[face])
        while seen_s < duration_s:
            stills.append((seen_s, still))
            seen_s += 3.0 if rng.random() < 0.03 else 0.4
            still = rng.choice(faces[face]) if rng.random() < 0.2 else still
    return on_grid(duration_s, frames, stills)


def train_fusion(
    network: FusionNetwork,
    word_logits: Tensor,
    labels: Tensor,
    voices: Bank,
    faces: Bank,
    seed: int,
    checkpoint: Checkpoint,
) -> None:
    """Teach voice and face what to add to the words' logits. The text branch stays as it is."""
    network.audio_scale.measure(torch.from_numpy(np.concatenate([clip for clips in voices.values() for clip in clips])))
    network.face_scale.measure(torch.from_numpy(np.stack([still for stills in faces.values() for still in stills])))
    for weight in (network.bias, *network.text_encoder.parameters(), *network.from_words.parameters()):
        weight.requires_grad_(False)
    probe = torch.nn.Linear(network.from_signals.in_features, 2 * len(LABELS)).to(network.bias.device)
    model = torch.nn.ModuleList([network, probe])
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], weight_decay=0.05)
    rows = [torch.nonzero(labels == label)[:, 0].tolist() for label in range(len(LABELS))]

    def loss_at(step: int) -> Tensor:
        rng = random.Random(f"{seed}/{step}")
        duration_s = rng.choice(DURATIONS_S)
        chosen = [rng.choice(rng.choice(rows)) for _ in range(BATCH_SIZE)]
        shown = [_draw_shown(LABELS[int(labels[row])], rng) for row in chosen]
        batch = network.batch([acted_signals(voices, faces, *pair, duration_s, rng) for pair in shown])
        summary, _ = network.advance(batch._replace(face=_blur(batch.face, network)))
        # The words' logits are near certain on their own training text, which would leave nothing to learn.
        words = word_logits[chosen] * (torch.rand(BATCH_SIZE, 1) < 0.3)
        loss = cross_entropy(words.to(summary) + network.signal_logits(summary), labels[chosen].to(summary.device))
        # What each modality shows is a far less noisy teacher than the label that it was paired with.
        targets = torch.tensor([[LABELS.index(item) if item else -100 for item in pair] for pair in shown])
        return loss + cross_entropy(probe(summary).view(-1, len(LABELS)), targets.flatten().to(summary.device))

    rates = [LEARNING_RATE * (1 - step / STEPS) for step in range(STEPS)]
    run_steps(model, optimizer, rates, loss_at, seed, checkpoint)


def _draw_shown(label: str, rng: random.Random) -> tuple[str | None, str | None]:
    voice, face = rng.choices(LABELS, SHOWN[label], k=2)
    return rng.choices([(voice, face), (voice, None), (None, face)], (0.55, 0.3, 0.15))[0]


def _blur(faces: Tensor, network: FusionNetwork) -> Tensor:
    """Hide half of each sequence's face features, as 2,048 of them would soon memorise a few thousand stills."""
    kept = torch.rand_like(faces[:, :1]) < 0.5
    return network.face_scale.mean + (faces - network.face_scale.mean) * kept * 2
