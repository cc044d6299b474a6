"""Voice and face features on the grid where they meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perception.arrays import Flags, Floats

STEPS_PER_S = 5
AUDIO_FRAMES_PER_STEP = 20
FACE_HOLD_S = 1.0


@dataclass(frozen=True)
class Signals:
    """One row a step. A modality that is missing throughout may have width 0."""

    audio: Floats  # [steps, AUDIO_FRAMES_PER_STEP, width]
    has_audio: Flags  # [steps]
    face: Floats  # [steps, width]
    has_face: Flags  # [steps]

    def __len__(self) -> int:
        return len(self.has_audio)

    def __getitem__(self, steps: slice) -> "Signals":
        return Signals(self.audio[steps], self.has_audio[steps], self.face[steps], self.has_face[steps])


def on_grid(duration_s: float, audio_frames: Floats | None, faces: Sequence[tuple[float, Floats]]) -> Signals:
    """Lay out a stretch. Face times count from its start, and each face stands for up to `FACE_HOLD_S`."""
    steps = max(1, int(duration_s * STEPS_PER_S + 1e-6))
    frames = np.zeros((0, 0), np.float32) if audio_frames is None else audio_frames
    voiced = min(steps, len(frames) // AUDIO_FRAMES_PER_STEP)
    audio = np.zeros((steps, AUDIO_FRAMES_PER_STEP, frames.shape[1]), np.float32)
    audio[:voiced] = frames[: voiced * AUDIO_FRAMES_PER_STEP].reshape(voiced, *audio.shape[1:])

    face = np.zeros((steps, len(faces[0][1]) if faces else 0), np.float32)
    has_face = np.zeros(steps, bool)
    step_ends_s = np.arange(1, steps + 1) / STEPS_PER_S
    for seen_s, features in faces:
        held = (step_ends_s > seen_s) & (step_ends_s <= seen_s + FACE_HOLD_S)
        face[held], has_face[held] = features, True
    return Signals(audio, np.arange(steps) < voiced, face, has_face)


NO_SIGNALS = on_grid(0, None, [])


def join(parts: Sequence[Signals]) -> Signals:
    def chain(arrays: list[Floats]) -> Floats:
        width = max(array.shape[-1] for array in arrays)
        return np.concatenate(
            [array if array.shape[-1] else np.zeros((*array.shape[:-1], width), np.float32) for array in arrays]
        )

    return Signals(
        chain([part.audio for part in parts]),
        np.concatenate([part.has_audio for part in parts]),
        chain([part.face for part in parts]),
        np.concatenate([part.has_face for part in parts]),
    )
