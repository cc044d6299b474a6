"""The files of a recorded interview, beside its log."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agent.records.log import replace_whole
from perception.opportunity.signals import Signals, join

PARTICIPANT_AUDIO, AGENT_AUDIO, VIDEO, FEATURES = "participant.wav", "agent.wav", "video.webm", "features"


def videos_in(folder: Path) -> list[Path]:
    """In order. Each restart of the server begins another, on the same clock."""
    return sorted(folder.glob("video*.webm"), key=lambda path: (len(path.name), path.name))


def save_signals(folder: Path, turn: int, signals: Sequence[Signals]) -> None:
    (folder / FEATURES).mkdir(mode=0o700, exist_ok=True)
    packed = io.BytesIO()
    np.savez_compressed(packed, **vars(join(signals)))
    replace_whole(folder / FEATURES / f"{turn}.npz", packed.getvalue())


def load_signals(path: Path) -> list[Signals]:
    if not path.exists():
        return []
    with np.load(path) as arrays:
        return [Signals(**arrays)]
