"""From a source on disk to its turns, each with its signals and its place in the interview."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from agent.interviewer import Turn
from agent.model_store import sha256
from agent.models import Models
from agent.paths import MFCC_CONFIG
from agent.records.reading import read_interview
from agent.replay.feature_cache import Perceived, fingerprint
from agent.replay.playback import Playback
from perception.recordings.containers import Member
from perception.recordings.exchanges import Exchange, group_turns, place_turns
from perception.recordings.face_features import ROLES_BY_KIND
from perception.recordings.recording import Recording, open_recording
from perception.recordings.sources import OWN_LOG, Source
from perception.recordings.transcripts import Utterance
from perception.recordings.wizard import Wizard


@dataclass(frozen=True)
class Evidence:
    exchanges: list[Exchange]
    perceived: Perceived
    words_from: str
    interviewer_masked: bool


class OpenedSource:
    """Cheap to make: nothing is perceived until `evidence` is called."""

    def __init__(self, models: Models, source: Source, face_kind: str | None, asr: bool, scratch: Path) -> None:
        self._models = models
        self._source = source
        self._face_kind = face_kind
        self._scratch = scratch
        if source.own_log:
            log = Member(source.own_log / OWN_LOG, str(source.own_log))
            self._recording = Recording(source.id, {"log": log})
        else:
            roles = ("transcript", "audio", *ROLES_BY_KIND.get(face_kind or "", ()))
            self._recording = open_recording(source, roles, scratch, models.settings.replay.max_s)
        self._asr = not source.own_log and (asr or self._recording.transcript is None)

    @cached_property
    def key(self) -> str:
        """Changes with anything that would change the evidence."""
        settings = self._models.settings
        return fingerprint(
            self._source.id,  # Known defects go by it.
            {role: sha256(member.path) for role, member in self._recording.files.items() if role != "video"},
            sha256(MFCC_CONFIG),
            settings.load_phrases().model_dump(),
            [self._face_kind, settings.face.per_second, settings.models.face_embedder, settings.models.face_finder],
            [settings.turns.model_dump(), settings.models.whisper, sha256(settings.weights_file("endings"))]
            if self._asr
            else settings.replay.turn_gap_s,
        )

    def evidence(self, progress: bool = False) -> Evidence:
        if self._source.own_log:
            return _from_own_log(self._source.own_log, self._scratch)
        settings, recording = self._models.settings, self._recording
        wizard = Wizard(settings.load_phrases())
        folder = (settings.cache_folder if settings.replay.cache else self._scratch) / "features" / self.key
        perceived = Perceived.load(folder)
        if perceived is None:
            turns = tqdm(self._perceive(wizard), "Listening", unit="turn", leave=False, disable=not progress or None)
            perceived = Perceived.store(folder, turns, recording.notes)
        return Evidence(
            place_turns(perceived.turns, recording.transcript, wizard),
            perceived,
            "asr" if self._asr else "transcript",
            any(line.text for line in recording.interviewer),
        )

    def _perceive(self, wizard: Wizard) -> Iterable[Turn]:
        playback, transcript = Playback(self._models, self._recording, self._face_kind), self._recording.transcript
        if self._asr or transcript is None:
            return playback.recognised_turns(wizard)
        gap_s = self._models.settings.replay.turn_gap_s
        return playback.transcribed_turns(group_turns(transcript, wizard, gap_s))


@contextmanager
def open_source(models: Models, source: Source, face_kind: str | None, asr: bool) -> Iterator[OpenedSource]:
    with TemporaryDirectory(prefix="harken-") as scratch:
        yield OpenedSource(models, source, face_kind, asr, Path(scratch))


def _from_own_log(folder: Path, scratch: Path) -> Evidence:
    logged = read_interview(folder)
    records = logged.turns
    exchanges = [
        Exchange(
            Utterance(record.start_s or 0.0, record.end_s or 0.0, record.text),
            record.question,
            following is None or following.instance != record.instance,
            *((record.reference.label, record.reference.text) if record.reference else ()),
        )
        for record, following in zip(records, [*records[1:], None], strict=False)
    ]
    notes = [*logged.notes, "a log holds no media, so voice and face are missing"]
    masked = logged.facts.get("replay", {}).get("interviewer_masked", True)
    return Evidence(exchanges, Perceived(scratch, [exchange.turn for exchange in exchanges], notes), "log", masked)
