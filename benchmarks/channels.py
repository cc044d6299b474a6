"""How well replay tells two people apart when each one's microphone also picks up the other.

Each meeting becomes a stereo file: the two people who speak most, where they speak alone, each on a channel.
"""

import argparse
import json
import math
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from perception.arrays import Flags
from perception.recordings.channels import find_layout
from perception.recordings.containers import Member
from perception.recordings.formats.rttm import SpeakerTimes, read_rttm
from perception.recordings.media import read_audio
from perception.recordings.soundtrack import Spans
from perception.speech import SAMPLE_RATE

LEAKS_DB = (-60, -20, -12, -6)
DELAY_SAMPLES = 48  # A metre of air.
LEAST_SPEECH_S = 2


def during(spans: Spans, samples: int) -> Flags:
    flags = np.zeros(samples, bool)
    for start_s, end_s in spans:
        flags[round(start_s * SAMPLE_RATE) : round(end_s * SAMPLE_RATE)] = True
    return flags


def count(meeting: Path, times: SpeakerTimes, leak_db: int, stereo: Path) -> Counter[str]:
    sound = read_audio(meeting)
    speaking = np.array([during(spans, len(sound)) for spans in times.values()])
    alone = np.array(sorted(speaking & (speaking.sum(0) == 1), key=np.count_nonzero)[-2:])
    if alone.sum(1).min() < LEAST_SPEECH_S * SAMPLE_RATE:
        return Counter()
    own = alone * sound
    soundfile.write(stereo, (own + 10 ** (leak_db / 20) * np.roll(own[::-1], DELAY_SAMPLES, 1)).T, SAMPLE_RATE)
    voices = find_layout(Member(stereo, stereo.name), {}, math.inf, []).voices
    found = np.array([during(voice.spans, len(sound)) for voice in voices.values()]) if voices else alone & False
    seconds = {"speech_s": alone, "to_its_speaker_s": alone & found, "to_the_other_s": alone & found[::-1]}
    counts = Counter({name: round(flags.sum() / SAMPLE_RATE) for name, flags in seconds.items()})
    return counts + Counter(meetings=1, told_apart=bool(voices))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meetings", type=Path, help="a folder of FLAC files with their speakers.rttm")
    folder = parser.parse_args().meetings
    meetings = read_rttm(folder / "speakers.rttm")
    with tempfile.TemporaryDirectory() as scratch:
        for leak_db in LEAKS_DB:
            totals = Counter[str]()
            for name, times in meetings.items():
                totals += count(folder / f"{name}.flac", times, leak_db, Path(scratch) / "stereo.wav")
            print(json.dumps({"leak_db": leak_db, **totals}))


if __name__ == "__main__":
    main()
