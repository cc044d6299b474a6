"""Voices from RAVDESS and faces from FER2013, as features grouped by the feeling that they show."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from perception.arrays import Floats, Pixels
from perception.face.reader import FaceReader
from perception.recordings.media import read_audio
from perception.speech.acoustics import mfcc_of

Bank = dict[str, list[Floats]]  # By label; "none" holds the neutral ones.

RAVDESS_LABELS = {1: "none", 2: "none", 3: "positive", 4: "negative", 5: "negative", 6: "negative"}
FIRST_UNSEEN_ACTOR = 21
FER_SHARES = {"neutral": ("none", 1), "happy": ("positive", 1), "sad": ("negative", 0.6), "fear": ("negative", 0.2),
              "angry": ("negative", 0.2)}  # fmt: skip


def voice_bank(folder: Path, mfcc_config: Path, unseen: bool, seed: int) -> Bank:
    """MFCC frames of each clip. Training clips come three times, in different rooms and at different levels."""
    rng = np.random.default_rng(seed)
    bank: Bank = {"negative": [], "positive": [], "none": []}
    clips = sorted(path for path in folder.rglob("03-01-*") if path.suffix in (".flac", ".wav"))
    for path in tqdm(clips, "Voices", mininterval=5):
        _, _, emotion, _, _, _, actor = map(int, path.stem.split("-"))
        if emotion in RAVDESS_LABELS and (actor >= FIRST_UNSEEN_ACTOR) == unseen:
            samples = _trim(read_audio(path))
            copies = [_in_some_room(samples, rng) for _ in range(1 if unseen else 3)]
            bank[RAVDESS_LABELS[emotion]] += [mfcc_of(copy, mfcc_config) for copy in copies]
    return bank


def face_bank(archive: Path, reader: FaceReader, per_label: int) -> Bank:
    """Embeddings of stills that went through the same alignment as a live face."""
    bank: Bank = {"negative": [], "positive": [], "none": []}
    with zipfile.ZipFile(archive) as stills:
        for expression, (label, share) in tqdm(FER_SHARES.items(), "Faces"):
            faces: list[Pixels] = []
            for name in sorted(stills.namelist()):
                if f"{expression}/" in name and name.endswith((".jpg", ".png")) and len(faces) < share * per_label:
                    face = reader.aligner.align(_as_camera_frame(stills.read(name)))
                    faces += [] if face is None else [face]
            for start in range(0, len(faces), 16):
                bank[label] += list(reader.embedder.embed(faces[start : start + 16]))
    return bank


def cached_bank(path: Path, build: Callable[[], Bank]) -> Bank:
    if not path.exists():
        arrays = {f"{label}/{index}": item for label, items in build().items() for index, item in enumerate(items)}
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path.with_suffix(".partial.npz"), allow_pickle=False, **arrays)
        path.with_suffix(".partial.npz").replace(path)
    bank: Bank = {}
    with np.load(path) as stored:
        for key in stored.files:
            bank.setdefault(key.partition("/")[0], []).append(stored[key])
    return bank


def _trim(samples: Floats) -> Floats:
    loud = np.flatnonzero(np.abs(samples) > 0.04 * np.abs(samples).max())
    return samples[max(0, loud[0] - 3000) : loud[-1] + 3000]


def _in_some_room(samples: Floats, rng: np.random.Generator) -> Floats:
    """Level, microphone colour and noise say nothing of feeling, so they are drawn at random."""
    coloured = samples - rng.uniform(-0.6, 0.6) * np.roll(samples, 1)
    levelled = coloured / np.abs(coloured).max() * 10 ** rng.uniform(-1.5, 0)
    noise = np.convolve(rng.standard_normal(len(samples)), np.ones(rng.integers(1, 12)), "same")
    noisy: Floats = levelled + noise / noise.std() * levelled.std() * 10 ** (-rng.uniform(12, 55) / 20)
    return noisy.astype(np.float32)


def _as_camera_frame(encoded: bytes) -> Pixels:
    still = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)
    if still is None:
        raise ValueError("a FER2013 still is not an image; download the set again")
    large = cv2.resize(still, (144, 144), interpolation=cv2.INTER_CUBIC)
    return np.asarray(cv2.copyMakeBorder(large, 56, 56, 56, 56, cv2.BORDER_REPLICATE), dtype=np.uint8)
