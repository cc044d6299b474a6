"""Gives a recording's words their speakers where no transcript does: by channel, track, file or RTTM."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from agent.interview.segmenter import Segmenter, StretchEnded, TurnBegan, TurnEvent
from agent.models.loader import Models
from agent.records.log import write_json
from perception.arrays import Floats
from perception.recordings.channels import Voice, find_layout
from perception.recordings.cues import SENTENCE_BREAK, Cue
from perception.recordings.formats.reader import TranscriptFile
from perception.recordings.recording import Recording
from perception.recordings.soundtrack import Soundtrack, Spans, outside
from perception.recordings.transcripts import TICK_S, Utterance, as_transcript
from perception.senses import Tape
from perception.speech import SAMPLE_RATE
from perception.speech.activity import VoiceActivity

UNKNOWN = "an unknown speaker"
RTTM_MARGIN_S = 0.5  # Speech this near to a speaker's time is the edge of their words.


def tell_apart(models: Models, recording: Recording, interviewers: Sequence[str], cache: Path) -> None:
    """Where the speakers can be told apart, it gives the recording a transcript that names them.

    What is recognised is kept in the folder `cache`, as the user may have to be asked who is who.
    """
    max_s, notes, audio = models.settings.replay.max_s, recording.notes, recording.files["audio"]
    layout = find_layout(audio, recording.speaker_files, max_s, notes)
    recording.channels = layout.channels
    voices = {name: Voice(layout.channels, spans) for name, spans in recording.speaker_times.items()} or layout.voices
    if not voices:
        notes.append("the voices in one channel cannot be told apart; if there are two, give their times with --rttm")
        return
    if recording.transcript:
        cues = _attributed(recording.transcript.participant, voices)
    elif (cache / "index.json").exists():
        cues = TypeAdapter(list[Cue]).validate_python(json.loads((cache / "index.json").read_bytes())["cues"])
    else:
        sounds = {name: Soundtrack.measure(own.channels, outside(own.spans), max_s) for name, own in voices.items()}
        if recording.speaker_times:  # Speech that the file leaves out must still reach the risk check.
            spans = [span for voice in voices.values() for span in voice.spans]
            claimed = [(start_s - RTTM_MARGIN_S, end_s + RTTM_MARGIN_S) for start_s, end_s in spans]
            sounds[UNKNOWN] = replace(Soundtrack.measure(layout.channels, (), max_s), masked=claimed)
        cues = [cue for name, sound in sounds.items() for cue in _recognised(models, name, sound)]
        cues.sort(key=lambda cue: cue.start_s or 0)
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_json(cache / "index.json", {"cues": [asdict(cue) for cue in cues]})
    source = "the RTTM file's times" if recording.speaker_times else "their own channels, tracks or files"
    notes.append(f"the speakers were told apart by {source}: {', '.join(voices)}")
    if wordless := [name for name in voices if name not in {cue.speaker for cue in cues}]:
        notes.append(f"no words were found for {', '.join(wordless)}")
    transcript = recording.transcript = as_transcript(TranscriptFile(audio.name, cues, []), max_s, interviewers)
    notes += transcript.notes
    own = [voices[name].channels for name in transcript.participant_names if name in voices]
    if own and not recording.speaker_times:
        recording.channels, recording.holds_interviewer = sum(own, ()), False


def _recognised(models: Models, name: str, soundtrack: Soundtrack) -> Iterator[Cue]:
    tape, began_s = Tape(SAMPLE_RATE, ()), 0.0
    for event in _speech_in(soundtrack, Segmenter(models.settings.turns), tape):
        if isinstance(event, TurnBegan):
            began_s = event.start_s
        elif isinstance(event, StretchEnded):
            samples = tape.between(event.start_s, event.end_s)
            if samples.any() and (heard := models.transcriber.transcribe(samples)).text:
                # Without the masked time around it, which is the other speaker's.
                first_s, last_s = event.start_s + np.flatnonzero(samples)[[0, -1]] / SAMPLE_RATE
                yield Cue(max(float(first_s), began_s), float(last_s), name, heard.text, (heard,))


def _speech_in(soundtrack: Soundtrack, segmenter: Segmenter, tape: Tape) -> Iterator[TurnEvent]:
    activity = VoiceActivity()
    for samples in soundtrack.seconds():
        tape.append(samples)
        for now_s, probability in activity.push(samples):
            yield from segmenter.hear(now_s, probability)
    yield from segmenter.finish()


def _attributed(rows: Sequence[Utterance], voices: Mapping[str, Voice]) -> list[Cue]:
    """Each sentence goes to whoever speaks most during it. Its time is its share of its row's letters."""
    sentences = []
    for row in rows:
        parts = SENTENCE_BREAK.split(row.text)
        shares = np.cumsum([0, *map(len, parts)]) / sum(map(len, parts))
        times_s = (row.start_s + shares * (row.end_s - row.start_s)).tolist()
        sentences += [Utterance(*sentence) for sentence in zip(times_s, times_s[1:], parts, strict=False)]
    bounds_s = np.array([(item.start_s, item.end_s) for item in sentences]).reshape(-1, 2)
    silent_s = [np.diff(_silence_until(bounds_s, voice.spans))[:, 0] for voice in voices.values()]
    names, attributed = list(voices), []
    for item, silences_s in zip(sentences, np.transpose(silent_s), strict=True):
        # Words that nobody claims are not given to the interviewer, where they would escape the risk check.
        is_claimed = silences_s.min() < item.end_s - item.start_s - TICK_S
        attributed.append(
            Cue(item.start_s, item.end_s, names[silences_s.argmin()] if is_claimed else UNKNOWN, item.text)
        )
    return attributed


def _silence_until(times_s: Floats, spans: Spans) -> Floats:
    """How long a speaker has been silent, in all, by each of these times."""
    silences_s = np.minimum(outside(spans), times_s.max(initial=0))
    totals_s = np.cumsum(np.diff(silences_s, prepend=silences_s[:, :1]))
    return np.asarray(np.interp(times_s, silences_s.ravel(), totals_s))
