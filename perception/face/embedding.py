"""ResNet-50's penultimate layer on aligned faces."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import ResNetModel

from perception.arrays import Floats, Pixels

FACE_KIND = "resnet50-grey112"
FACE_WIDTH = 2048
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)


class FaceEmbedder:
    def __init__(self, model: Path, device: str, dtype: torch.dtype = torch.float32) -> None:
        self._network: Any = ResNetModel.from_pretrained(model, local_files_only=True, use_safetensors=True)
        self._network.to(device, dtype).eval()
        self._device, self._dtype = device, dtype

    @torch.inference_mode()
    def embed(self, faces: Sequence[Pixels]) -> Floats:
        grey = torch.from_numpy(np.stack(faces))[:, None] / 255
        pixels = ((grey - IMAGENET_MEAN) / IMAGENET_STD).to(self._device, self._dtype)
        embeddings: Floats = self._network(pixels).pooler_output.flatten(1).float().cpu().numpy()
        return embeddings
