"""How often speech in other languages is noticed, and real English is taken for one. The last line is JSON."""

import argparse
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.interview.segmenter import Segmenter, StretchEnded
from agent.lab.data.folder import find_data
from agent.models.loader import Models
from agent.settings.schema import load_settings
from perception.arrays import Floats
from perception.recordings.media import read_audio
from perception.speech import SAMPLE_RATE
from perception.speech.activity import VoiceActivity
from perception.speech.transcription import LANGUAGE_S


def stretches(models: Models, files: Iterable[Path]) -> Iterator[Floats]:
    """Those that are long enough to be judged."""
    for samples in map(read_audio, sorted(files)):
        segmenter = Segmenter(models.settings.turns)
        found = [event for window in VoiceActivity().push(samples) for event in segmenter.hear(*window)]
        for event in (*found, *segmenter.finish()):
            if isinstance(event, StretchEnded) and event.end_s - event.start_s >= LANGUAGE_S:
                yield samples[int(event.start_s * SAMPLE_RATE) : int(event.end_s * SAMPLE_RATE)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="other languages, a folder for each")
    parser.add_argument("--data", type=Path, help="it holds meetings/ and ravdess/ (default: $HARKEN_DATA)")
    arguments, models = parser.parse_args(), Models(load_settings())
    groups = {
        file.parent.name: [other for other in arguments.files if other.parent == file.parent]
        for file in arguments.files
    }
    groups["meetings"] = list(find_data(arguments.data, "meetings").glob("*.flac"))
    # One strongly sad clip for each actor.
    groups["acted_sadness"] = list(find_data(arguments.data, "ravdess/audio").rglob("03-01-04-02-01-01-*.flac"))
    heard = {
        name: Counter(models.transcriber.transcribe(sound).language or "en" for sound in stretches(models, files))
        for name, files in groups.items()
    }
    print(json.dumps(heard))


if __name__ == "__main__":
    main()
