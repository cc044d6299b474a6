"""Cuts a corpus into the paper's instances, with their labels and features."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from tqdm import tqdm

from agent.lab.experiment.votes import Votes, fleiss_kappa, majority, read_votes
from agent.models.loader import Models
from agent.records.media import videos_in
from agent.records.reading import read_interview
from agent.replay.evidence import open_source
from agent.replay.own_logs import cached_features
from perception.face.embedding import FACE_KIND
from perception.opportunity.signals import FACE_HOLD_S, Signals, join, on_grid
from perception.recordings.channels import find_layout
from perception.recordings.containers import roles_in
from perception.recordings.exchanges import MIN_INSTANCE_S, group_instances, spoken_s
from perception.recordings.face_features import ROLES_BY_KIND, read_faces
from perception.recordings.media import has_video
from perception.recordings.recording import open_recording
from perception.recordings.soundtrack import Soundtrack
from perception.recordings.sources import Source, find_sources
from perception.recordings.transcripts import Utterance
from perception.speech import SAMPLE_RATE
from perception.speech.egemaps import egemaps_of

RESNET_KINDS = ("edaic-resnet", FACE_KIND)
ACTION_UNIT_KINDS = ("openface-au17-pose", "clnf-au14-pose")

logger = logging.getLogger("harken")


@dataclass(frozen=True)
class LabelledInstance:
    interview: str
    number: int  # The `instance` of its turns in a replay's log.
    question: str | None
    turns: list[Utterance]
    signals: Signals | None
    wizard: str | None
    label: str
    unanimous: bool

    @property
    def text(self) -> str:
        return " ".join(turn.text for turn in self.turns)


@dataclass
class Corpus:
    sources: list[Source]
    votes: Votes | None
    instances: list[LabelledInstance] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    keys: list[str] = field(default_factory=list)  # Of each interview's content.

    @classmethod
    def find(cls, paths: Sequence[Path], votes: Path | None) -> "Corpus":
        return cls(find_sources(paths), read_votes(votes) if votes else None)

    @property
    def label_source(self) -> str:
        return "wizard" if self.votes is None else "raters"

    def face_kinds(self) -> list[str]:
        """Those that at least half the interviews supply, the paper's best first."""
        counts = Counter[str]()
        for source in tqdm(self.sources, "Looking for faces", unit="interview", disable=None):
            roles = {role for container in source.containers for role in roles_in(container, source.id)}
            counts.update(kind for kind, needed in ROLES_BY_KIND.items() if roles >= set(needed))
            media = source.files.media
            counts[FACE_KIND] += bool(media and has_video(media, str(media)))
            counts[FACE_KIND] += bool(source.own_log and videos_in(source.own_log))
            if source.own_log and cached_features(logged := read_interview(source.own_log)):
                counts[logged.facts["models"].get("face")] += any(turn.modalities.face for turn in logged.turns)
        return [kind for kind in (*RESNET_KINDS, *ACTION_UNIT_KINDS) if 2 * counts[kind] >= len(self.sources)]

    def cut(self, models: Models, face_kind: str | None) -> None:
        for source in tqdm(self.sources, "Reading", unit="interview"):
            try:
                self._cut_interview(models, source, face_kind)
            except (ValueError, OSError) as error:
                self.excluded[source.id] = str(error)
                logger.warning("Interview %s is left out: %s", source.id, error)
        if not self.instances:
            remedy = (
                "check the votes' interview and instance columns"
                if self.votes
                else "label turns with `harken correct`, or give --votes"
            )
            raise ValueError(f"no instance has a label; {remedy}")

    def describe(self) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "labels": self.label_source,
            "instances": len(self.instances),
            "people": len({instance.interview for instance in self.instances}),
            "excluded_interviews": self.excluded,
            "dropped_instances": dict(self.dropped),
        }
        if self.votes is not None:
            both = [instance.label == instance.wizard for instance in self.instances if instance.wizard]
            facts["fleiss_kappa"] = fleiss_kappa(self.votes.values())
            facts["agreement_with_wizard"] = sum(both) / len(both) if both else None
            used = len(self.instances) + self.dropped["no majority"]
            facts["voted_instances_not_found_or_too_short"] = len(self.votes) - used
        return facts

    def _cut_interview(self, models: Models, source: Source, face_kind: str | None) -> None:
        with open_source(models, source, face_kind, asr=False) as opened:
            evidence, turn, found = opened.evidence(), 0, []
            is_live = bool(opened.logged and opened.logged.is_live)
            for number, exchanges in enumerate(group_instances(evidence.exchanges), 1):
                first_turn, turn = turn, turn + len(exchanges)
                # An operator's label is of the instance as it stood then.
                while opened.logged and self.votes is None and len(exchanges) > 1 and not exchanges[-1].label:
                    exchanges.pop()
                turns = range(first_turn, first_turn + len(exchanges))
                votes = (self.votes or {}).get((source.id, number), [])
                label = exchanges[-1].label if self.votes is None else majority(votes) if votes else None
                # A typed answer has no length, and a label that a person gave is always kept.
                has_length = evidence.has_times and not is_live and exchanges[-1].response != ""
                if has_length and spoken_s(exchanges) < MIN_INSTANCE_S:
                    self.dropped[f"under {MIN_INSTANCE_S} s"] += 1
                elif label is None:
                    self.dropped["no majority" if votes else "no label"] += 1
                else:
                    parts = [signals for index in turns for signals in evidence.perceived.signals(index)]
                    spoken, signals = [item.turn for item in exchanges], join(parts) if parts else None
                    unanimous = len(votes) > 1 and len(set(votes)) == 1
                    first, last = exchanges[0], exchanges[-1]
                    found.append(
                        LabelledInstance(
                            source.id, number, first.question, spoken, signals, last.label, label, unanimous
                        )
                    )
            self.instances += found
            self.keys.append(opened.key)


def with_other_features(models: Models, corpus: Corpus, action_units: str | None) -> list[LabelledInstance]:
    """The same instances with eGeMAPS for a voice and action units for a face."""
    instances, max_s = [], models.settings.replay.max_s
    for source in tqdm(corpus.sources, "eGeMAPS and action units", unit="interview"):
        own = [instance for instance in corpus.instances if instance.interview == source.id]
        if not own or source.own_log:
            instances += own
            continue
        roles = ROLES_BY_KIND.get(action_units or "", ())
        with TemporaryDirectory(prefix="harken-") as scratch:
            recording = open_recording(source, ("transcript", "audio", *roles), Path(scratch), max_s)
            audio, faces = np.zeros(0, np.float32), []
            if file := recording.files.get("audio"):
                channels = find_layout(file, recording.speaker_files, max_s, []).channels
                audio = np.concatenate([audio, *Soundtrack.measure(channels, recording.masked, max_s).seconds()])
            if action_units and recording.files.keys() >= set(roles):
                try:
                    faces = list(read_faces(action_units, recording.files))
                except ValueError as error:
                    logger.warning("Interview %s has no action units: %s", source.id, error)
        for instance in own:
            parts = [
                on_grid(
                    turn.end_s - turn.start_s,
                    egemaps_of(audio[round(turn.start_s * SAMPLE_RATE) : round(turn.end_s * SAMPLE_RATE)]),
                    [(at - turn.start_s, face) for at, face in faces if turn.start_s - FACE_HOLD_S < at < turn.end_s],
                )
                for turn in instance.turns
            ]
            instances.append(replace(instance, signals=join(parts)))
    return instances
