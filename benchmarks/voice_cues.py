"""Whether the voice at a pause tells that the speaker has finished: pitch, loudness, and Pipecat's Smart Turn.

It needs real talk with its speakers' times: `NAME.flac` files and a `speakers.rttm`. The last line is JSON.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score
from transformers import WhisperFeatureExtractor

from agent.lab.data.folder import find_data
from perception.arrays import Floats
from perception.recordings.media import read_audio
from perception.speech import SAMPLE_RATE
from perception.speech.activity import WINDOW_S, VoiceActivity
from perception.speech.egemaps import egemaps_names, egemaps_of

PAUSE_S, SPEECH_S, HEARD_S = 0.2, 0.5, 8
LAST_FRAMES = 30


def pauses(folder: Path) -> Iterator[tuple[Floats, bool]]:
    """The sound up to each pause, and whether someone else speaks next. Pauses beside overlapping talk are left out."""
    rows = [line.split() for line in (folder / "speakers.rttm").read_text(encoding="utf-8").splitlines()]
    for name in sorted({row[1] for row in rows}):
        turns = [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows if row[1] == name]
        samples = read_audio(folder / f"{name}.flac")
        speech_s = np.array([time_s for time_s, chance in VoiceActivity().push(samples) if chance >= 0.4])
        for at in np.flatnonzero(np.diff(speech_s) >= PAUSE_S + WINDOW_S):
            end_s, next_s = speech_s[at], speech_s[at + 1]
            before, after = (
                {speaker for start_s, stop_s, speaker in turns if start_s <= time_s <= stop_s}
                for time_s in (end_s - PAUSE_S, next_s + PAUSE_S / 2)
            )
            if len(before) == len(after) == 1 and end_s > SPEECH_S:
                yield samples[: int(end_s * SAMPLE_RATE)][-HEARD_S * SAMPLE_RATE :], before != after


def falls(samples: Floats) -> dict[str, float]:
    """How far the last moments lie below the two seconds before the pause."""
    frames, found = egemaps_of(samples[-2 * SAMPLE_RATE :]), {}
    for cue, column in (("pitch", "F0semitoneFrom27.5Hz_sma3nz"), ("loudness", "Loudness_sma3")):
        values = frames[:, egemaps_names().index(column)]
        values = values[values > 0]
        found[cue] = float(np.median(values) - np.median(values[-LAST_FRAMES:])) if len(values) else 0.0
    return found


def main() -> None:
    from onnxruntime import InferenceSession  # After `agent`, which turns its telemetry off.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("smart_turn", type=Path, help="the .onnx file in pipecat-ai's wheel")
    parser.add_argument("--data", type=Path, help="it holds meetings/ (default: $HARKEN_DATA)")
    arguments = parser.parse_args()
    session, extract = InferenceSession(arguments.smart_turn), WhisperFeatureExtractor(chunk_length=HEARD_S)
    rows, ends = [], []
    for samples, is_end in pauses(find_data(arguments.data, "meetings")):
        padded = np.pad(samples, (HEARD_S * SAMPLE_RATE - len(samples), 0))
        features = extract(padded, sampling_rate=SAMPLE_RATE, return_tensors="np", do_normalize=True).input_features
        rows.append(falls(samples) | {"smart_turn": session.run(None, {"input_features": features})[0].item()})
        ends.append(is_end)
    results = {"pauses": len(ends), "turn_ends": sum(ends)}
    for cue in rows[0]:
        scores = [row[cue] for row in rows]
        spread = bootstrap((ends, scores), roc_auc_score, paired=True, n_resamples=500, method="percentile", rng=0)
        results[cue] = {
            "auc": round(roc_auc_score(ends, scores), 2),
            "ci95": np.round(spread.confidence_interval, 2).tolist(),
        }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
