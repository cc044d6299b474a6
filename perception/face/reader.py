"""From a camera frame to a face embedding."""

from pathlib import Path

import torch

from perception.arrays import Floats, Pixels
from perception.face.alignment import FaceAligner
from perception.face.embedding import FaceEmbedder


class FaceReader:
    def __init__(self, finder: Path, embedder: Path, device: str, dtype: torch.dtype = torch.float32) -> None:
        self.aligner = FaceAligner(finder)
        self.embedder = FaceEmbedder(embedder, device, dtype)

    def read(self, rgb: Pixels) -> Floats | None:
        """None when no face is in view."""
        face = self.aligner.align(rgb)
        return None if face is None else self.embedder.embed([face])[0]
