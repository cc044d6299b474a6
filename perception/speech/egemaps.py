"""eGeMAPS' low-level descriptors. Version 01b has the paper's 23; version 02 has 25."""

import warnings
from functools import cache

import numpy as np
import opensmile

from perception.arrays import Floats
from perception.speech import SAMPLE_RATE

SHORTEST_S = 0.2


@cache
def _extractor() -> opensmile.Smile:
    with warnings.catch_warnings(action="ignore"):  # It would recommend version 02.
        return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv01b, opensmile.FeatureLevel.LowLevelDescriptors)


def egemaps_names() -> list[str]:
    return list(_extractor().feature_names)


def egemaps_of(samples: Floats) -> Floats | None:
    """A frame every 10 ms; None for audio that is too short or digitally silent."""
    if len(samples) < SHORTEST_S * SAMPLE_RATE or not samples.any():
        return None
    frames = _extractor().process_signal(np.clip(samples, -1, 32767 / 32768), SAMPLE_RATE).to_numpy()
    return np.asarray(np.nan_to_num(frames), np.float32)
