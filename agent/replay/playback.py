"""Plays a recording to the same senses, turn machine and recogniser that hear a live participant."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from typing import TypeVar

import numpy as np

from agent.interview.segmenter import MAX_STRETCH_S, Segmenter, StretchEnded, TurnEnded, TurnEvent
from agent.models.loader import Models
from agent.replay.feature_cache import Turn
from agent.settings.paths import MFCC_CONFIG
from perception.arrays import Floats
from perception.face.embedding import FACE_KIND
from perception.opportunity.signals import Signals
from perception.recordings.channels import find_layout
from perception.recordings.exchanges import as_one
from perception.recordings.face_features import ROLES_BY_KIND, Faces, read_faces
from perception.recordings.media import to_pixels, video_frames
from perception.recordings.recording import Recording
from perception.recordings.soundtrack import Soundtrack
from perception.recordings.transcripts import Utterance
from perception.recordings.wizard import WizardPhrases
from perception.senses import Senses
from perception.speech import SAMPLE_RATE
from perception.speech.activity import VoiceActivity
from perception.speech.transcript import Transcript

FEATURE_LAG_S = 0.1
FACE_GAP_S = 5.0

Item = TypeVar("Item")


class Playback:
    """Adds to the recording's notes what it finds missing."""

    def __init__(self, models: Models, recording: Recording, face_kind: str | None) -> None:
        self._models = models
        self._recording = recording
        self._face_kind = face_kind
        self._last_face_s: float | None = None
        self.soundtrack: Soundtrack | None = None
        if audio := recording.files.get("audio"):
            max_s = models.settings.replay.max_s
            channels = (
                recording.channels or find_layout(audio, recording.speaker_files, max_s, recording.notes).channels
            )
            self.soundtrack = Soundtrack.measure(channels, recording.masked, max_s)
            recording.notes += self.soundtrack.notes
        else:
            recording.notes.append("there is no audio, so the voice is missing")

    def transcribed_turns(self, turns: Sequence[Sequence[Utterance]]) -> Iterator[Turn]:
        """Turns and words from the transcript; voice and face from each row's stretch of the recording."""
        if self._recording.files.keys() == {"transcript"}:
            yield from (Turn(whole.text, whole.start_s, whole.end_s, []) for whole in map(as_one, turns))
            return
        length_s = self.soundtrack.duration_s if self.soundtrack else math.inf
        if late := sum(row.end_s > length_s + 1 for rows in turns for row in rows):
            self._recording.notes.append(f"{late} rows of the transcript run past the end of the audio")
        with closing(Senses(MFCC_CONFIG)) as senses:
            clock = self._play(senses, until_s=max((as_one(rows).end_s for rows in turns), default=0) + 1)
            for rows in turns:
                signals: list[Signals] = []
                for row in rows:
                    pieces = math.ceil((row.end_s - row.start_s) / MAX_STRETCH_S)
                    for start_s, end_s in pairwise(np.linspace(row.start_s, row.end_s, pieces + 1).tolist()):
                        while senses.now_s < end_s + FEATURE_LAG_S and next(clock, None) is not None:
                            pass
                        signals.append(senses.cut(start_s, end_s).signals)
                whole = as_one(rows)
                yield Turn(whole.text, whole.start_s, whole.end_s, signals, whole.recognised)
            self._note_faces(senses.now_s)

    def recognised_turns(self, wizard: WizardPhrases) -> Iterator[Turn]:
        """Turns from voice activity and words from Whisper. Sound without words is no turn."""
        if self.soundtrack is None:
            raise ValueError(f"interview {self._recording.id} has no audio to recognise; replay it without --asr")
        heard: list[Transcript] = []
        signals: list[Signals] = []
        machine = Segmenter(self._models.settings.turns)
        with closing(Senses(MFCC_CONFIG)) as senses:
            for event in self._turn_events(machine, senses, wizard):
                if isinstance(event, StretchEnded):
                    stretch = senses.cut(event.start_s, event.end_s)
                    if (part := self._models.transcriber.transcribe(stretch.samples)).text:
                        heard.append(part)
                        signals.append(stretch.signals)
                    machine.judge_pause(stretch.end_s, self._models.endings.unfinished(_joined(heard)))
                elif isinstance(event, TurnEnded) and heard:
                    yield Turn(_joined(heard), event.start_s, event.end_s, signals, tuple(heard))
                    heard, signals = [], []
            self._note_faces(senses.now_s)

    def _turn_events(self, machine: Segmenter, senses: Senses, wizard: WizardPhrases) -> Iterator[TurnEvent]:
        activity = VoiceActivity()
        # However short the interviewer's line, what follows it is another turn.
        lines = deque(line for line in self._recording.interviewer if not wizard.read(line.text).is_backchannel)
        for samples in self._play(senses, until_s=0):
            for now_s, probability in activity.push(samples):
                yield from machine.hear(now_s, probability)
                while lines and now_s >= (lines[0].start_s + lines[0].end_s) / 2:
                    lines.popleft()
                    yield from machine.finish()
        yield from machine.finish()

    def _play(self, senses: Senses, until_s: float) -> Iterator[Floats]:
        """Push a second at a time, then silence up to `until_s`, since faces and words may outlast the audio."""
        seconds = self.soundtrack.seconds() if self.soundtrack else iter(())
        faces = self._faces()
        face = next(faces, None)
        while (samples := next(seconds, None)) is not None or senses.now_s < until_s:
            samples = np.zeros(SAMPLE_RATE, np.float32) if samples is None else samples
            senses.push_audio(samples)
            while face and face[0] <= senses.now_s:
                senses.push_face(*face)
                self._last_face_s, face = face[0], next(faces, None)
            yield samples

    def _faces(self) -> Faces:
        files, kind = self._recording.files, self._face_kind
        if kind in ROLES_BY_KIND and files.keys() >= set(ROLES_BY_KIND[kind]):
            yield from self._until_damage(read_faces(kind, files))
        for video in self._recording.videos if kind == FACE_KIND else ():
            for time_s, frame in self._until_damage(video_frames(*video, self._models.settings.face.per_second)):
                if (face := self._models.faces.read(to_pixels(frame))) is not None:
                    yield time_s, face

    def _until_damage(self, items: Iterator[Item]) -> Iterator[Item]:
        """Only a file's faults: a model that fails to load must not be cached as a recording without a face."""
        try:
            yield from items
        except ValueError as error:
            self._recording.notes.append(f"the face is missing from there on: {error}")

    def _note_faces(self, end_s: float) -> None:
        if self._face_kind is None:
            self._recording.notes.append("the face is not used")
        elif self._last_face_s is None:
            self._recording.notes.append(
                f"the face is missing: none of the detector's kind ({self._face_kind}) was found"
            )
        elif self._last_face_s < end_s - FACE_GAP_S:
            self._recording.notes.append(f"the face is missing after {self._last_face_s:.0f} s")


def _joined(parts: Sequence[Transcript]) -> str:
    return " ".join(part.text for part in parts)
