"""From a source on disk to its turns, each with its signals and its place in the interview."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from agent.models.loader import Models
from agent.models.store import sha256
from agent.records.copies import note_copy
from agent.records.media import FEATURES, PARTICIPANT_AUDIO, VIDEO
from agent.records.reading import LoggedInterview, read_interview
from agent.replay.feature_cache import Perceived, Turn, fingerprint
from agent.replay.own_logs import empathised_turns, in_logged_turns, logged_exchanges
from agent.replay.playback import Playback
from agent.settings.paths import MFCC_CONFIG
from perception.recordings.containers import Member
from perception.recordings.exchanges import Exchange, group_turns, place_turns
from perception.recordings.face_features import ROLES_BY_KIND
from perception.recordings.recording import Recording, open_recording
from perception.recordings.sources import OWN_LOG, Source
from perception.recordings.transcripts import Utterance
from perception.recordings.wizard import WizardPhrases


@dataclass(frozen=True)
class Evidence:
    exchanges: list[Exchange]
    perceived: Perceived
    words_from: str
    interviewer_masked: bool
    empathised: set[int] | None = None  # The turns that got empathy, if Harken held this interview itself.


class OpenedSource:
    """Cheap to make: nothing is perceived until `evidence` is called."""

    def __init__(self, models: Models, source: Source, face_kind: str | None, asr: bool, scratch: Path) -> None:
        self._models = models
        self._source = source
        self._face_kind = face_kind
        self._scratch = scratch
        self.logged = read_interview(source.own_log) if source.own_log else None
        if folder := source.own_log:
            names = {"log": OWN_LOG} | ({"audio": PARTICIPANT_AUDIO, "video": VIDEO} if asr else {})
            files = {role: Member(folder / name, str(folder / name)) for role, name in names.items()}
            self._recording = Recording(source.id, {role: file for role, file in files.items() if file.path.exists()})
        else:
            roles = ("transcript", "audio", *ROLES_BY_KIND.get(face_kind or "", ()))
            self._recording = open_recording(source, roles, scratch, models.settings.replay.max_s)
        self._asr = "audio" in self._recording.files if self.logged else asr or self._recording.transcript is None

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
            [
                settings.turns.model_dump(),
                settings.models.whisper,
                self._models.whisper_device,  # Each device has its own precision.
                sha256(settings.weights_file("endings")),
            ]
            if self._asr
            else settings.replay.turn_gap_s,
            *(self.logged.events("correction") if self.logged else ()),
        )

    def evidence(self, progress: bool = False) -> Evidence:
        settings, recording = self._models.settings, self._recording
        wizard = WizardPhrases(settings.load_phrases())
        if self.logged:
            return self._from_own_log(self.logged, wizard)
        folder = (settings.cache_folder if settings.replay.cache else self._scratch) / "features" / self.key
        if settings.replay.cache:
            note_copy(self._source.paths, "features", folder)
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

    def _from_own_log(self, logged: LoggedInterview, wizard: WizardPhrases) -> Evidence:
        """It is never cached, as its owner may withdraw."""
        if self._asr:
            turns = in_logged_turns(self._perceive(wizard), logged.turns)
            perceived = Perceived.store(self._scratch / "features", turns, self._recording.notes)
        else:
            folder, notes = logged.folder / FEATURES, logged.notes
            if not folder.is_dir():
                notes.append("a log holds no media, so voice and face are missing")
            spoken = [Utterance(turn.start_s or 0.0, turn.end_s or 0.0, turn.text) for turn in logged.turns]
            perceived = Perceived(folder, spoken, notes, first_number=1)
        exchanges = logged_exchanges(logged, [turn.text for turn in perceived.turns])
        masked = logged.facts.get("replay", {}).get("interviewer_masked", True)
        return Evidence(exchanges, perceived, "asr" if self._asr else "log", masked, empathised_turns(logged))

    def _perceive(self, wizard: WizardPhrases) -> Iterable[Turn]:
        playback, transcript = Playback(self._models, self._recording, self._face_kind), self._recording.transcript
        if self._asr or transcript is None:
            return playback.recognised_turns(wizard)
        gap_s = self._models.settings.replay.turn_gap_s
        return playback.transcribed_turns(group_turns(transcript, wizard, gap_s))


@contextmanager
def open_source(models: Models, source: Source, face_kind: str | None, asr: bool) -> Iterator[OpenedSource]:
    with TemporaryDirectory(prefix="harken-") as scratch:
        yield OpenedSource(models, source, face_kind, asr, Path(scratch))
