"""The detector's weights file, and what it declares about itself."""

import json
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from perception.opportunity.calibration import Calibration
from perception.opportunity.network import Architecture, FusionNetwork
from perception.opportunity.text import TextDesign, TextEncoder

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Declaration:
    architecture: Architecture
    text: TextDesign
    text_model: str
    audio_kind: str | None
    face_kind: str | None
    calibration: Calibration
    interviews: tuple[str, ...] = ()  # Those it was trained on.


def read_declaration(path: Path) -> Declaration:
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {})["harken"])
        if facts["format"] > FORMAT_VERSION:
            raise ValueError(f"{path} was written by a newer Harken; upgrade to use it")
        return Declaration(
            Architecture(**facts["architecture"]),
            TextDesign(**facts["text"]),
            facts["text_model"],
            facts["audio_kind"],
            facts["face_kind"],
            Calibration(**facts["calibration"]),
            tuple(facts["interviews"]),
        )
    except (OSError, SafetensorError, KeyError) as error:
        raise ValueError(f"{path} is not a checkpoint written by `harken train detector` ({error})") from error


def load_detector(path: Path, text_base: Path) -> tuple[Declaration, TextEncoder, FusionNetwork]:
    declaration = read_declaration(path)
    encoder, network = TextEncoder(text_base, declaration.text), FusionNetwork(declaration.architecture)
    with safe_open(path, "pt") as file:
        for name, weight in encoder.named_parameters():
            if weight.requires_grad:
                weight.data.copy_(file.get_tensor(f"text.{name}"))
        network.load_state_dict({name: file.get_tensor(f"network.{name}") for name in network.state_dict()})
    return declaration, encoder, network.eval()
