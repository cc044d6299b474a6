"""The files of a recorded interview, beside its log."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agent.records.log import create_private
from perception.opportunity.signals import Signals, join

PARTICIPANT_AUDIO, AGENT_AUDIO, VIDEO, FEATURES = "participant.wav", "agent.wav", "video.webm", "features"


def save_signals(folder: Path, turn: int, signals: Sequence[Signals]) -> None:
    (folder / FEATURES).mkdir(mode=0o700, exist_ok=True)
    path = folder / FEATURES / f"{turn}.npz"
    with create_private(path.with_suffix(".partial")) as file:
        np.savez_compressed(file, **vars(join(signals)))
    path.with_suffix(".partial").replace(path)


def load_signals(path: Path) -> list[Signals]:
    if not path.exists():
        return []
    with np.load(path) as arrays:
        return [Signals(**arrays)]
