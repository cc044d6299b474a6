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
from agent.records.reading import LoggedInterview, read_interview
from agent.replay.feature_cache import Perceived, Turn, fingerprint
from agent.replay.own_logs import empathised_turns, in_logged_turns, logged_exchanges, logged_features, logged_recording
from agent.replay.playback import Playback
from agent.replay.responses import empathy_judge
from agent.replay.speakers import tell_apart
from agent.settings.paths import MFCC_CONFIG
from perception.recordings.exchanges import Exchange, group_turns, place_turns
from perception.recordings.face_features import ROLES_BY_KIND
from perception.recordings.recording import Recording, open_recording
from perception.recordings.sources import Source
from perception.recordings.wizard import WizardPhrases

NO_INTERVIEWER = (
    "the interviewer's stretches are unknown: there is no reference, and their words or voice may be mixed in"
)


@dataclass(frozen=True)
class Evidence:
    exchanges: list[Exchange]
    perceived: Perceived
    words_from: str
    interviewer_masked: bool
    empathised: set[int] | None = None  # The turns that got empathy, if Harken held this interview itself.
    has_times: bool = True
    labels_by: str | None = None  # How the interviewer's responses were judged: by "phrases" or "meaning".
    audio: Path | None = None  # The user's own file, unless it is in an archive.


class OpenedSource:
    """Cheap to make: nothing is perceived until `evidence` is called."""

    def __init__(self, models: Models, source: Source, face_kind: str | None, asr: bool, scratch: Path) -> None:
        self._models = models
        self._source = source
        self._face_kind = face_kind
        self._scratch = scratch
        self.logged = read_interview(source.own_log) if source.own_log else None
        if source.own_log:
            self._recording = logged_recording(source.id, source.own_log, with_media=asr)
        else:
            roles = ("transcript", "audio", *ROLES_BY_KIND.get(face_kind or "", ()))
            self._recording = open_recording(source, roles, scratch, models.settings.replay.max_s)
            _choose_between_words_and_sound(self._recording, asr)
        self._asr = "audio" in self._recording.files if self.logged else asr or self._recording.transcript is None

    @cached_property
    def _content_key(self) -> str:
        """Changes with anything that would change what is recognised."""
        settings, recording = self._models.settings, self._recording
        held = recording.files, recording.speaker_files
        return fingerprint(
            self._source.id,  # Known defects go by it.
            [{key: sha256(file.path) for key, file in files.items()} for files in held],
            recording.speaker_times,
            [
                settings.turns.model_dump(),
                settings.models.whisper,
                self._models.whisper_device,  # Each device has its own precision.
                sha256(settings.weights_file("endings")),
            ]
            if self._asr
            else None,
        )

    @cached_property
    def key(self) -> str:
        """Changes with anything that would change the evidence."""
        settings = self._models.settings
        return fingerprint(
            self._content_key,
            [self._source.interviewers, self._recording.notes, settings.replay.turn_gap_s],
            sha256(MFCC_CONFIG),
            settings.load_phrases().model_dump(),
            [self._face_kind, settings.face.per_second, settings.models.face_embedder, settings.models.face_finder],
            *(self.logged.events("correction") if self.logged else ()),
        )

    def evidence(self, progress: bool = False) -> Evidence:
        settings, recording = self._models.settings, self._recording
        wizard = WizardPhrases(settings.load_phrases())
        if self.logged:
            return self._from_own_log(self.logged, wizard)
        folder, listens = self._cache_entry(self.key), self._asr
        names_speakers = recording.transcript and recording.transcript.has_speakers
        if self._source.files.media and "audio" in recording.files and not names_speakers:
            tell_apart(self._models, recording, self._source.interviewers, self._cache_entry(self._content_key))
            listens = recording.transcript is None
        transcript, knows_interviewer = recording.transcript, any(line.text for line in recording.interviewer)
        if not knows_interviewer:
            recording.notes.append(NO_INTERVIEWER)
        perceived = Perceived.load(folder)
        if perceived is None:
            turns = self._perceive(wizard, listens)
            turns = tqdm(turns, "Listening", unit="turn", leave=False, disable=not progress or None)
            perceived = Perceived.store(folder, turns, recording.notes)
        by_phrases = settings.replay.phrases or (transcript and transcript.is_by_wizard)
        judge = empathy_judge(self._models) if knows_interviewer and not by_phrases else None
        audio = recording.files.get("audio")
        return Evidence(
            place_turns(perceived.turns, transcript, wizard, judge),
            perceived,
            "asr" if self._asr else "transcript",
            knows_interviewer,
            has_times=transcript is None or transcript.has_times,
            labels_by="meaning" if judge else "phrases",
            audio=audio.path if audio and not audio.path.is_relative_to(self._scratch) else None,
        )

    def _cache_entry(self, key: str) -> Path:
        settings = self._models.settings
        if not settings.replay.cache:
            return self._scratch / "features" / key
        note_copy(self._source.paths, "features", settings.cache_folder / "features" / key)
        return settings.cache_folder / "features" / key

    def _from_own_log(self, logged: LoggedInterview, wizard: WizardPhrases) -> Evidence:
        """It is never cached, as its owner may withdraw."""
        if self._asr:
            turns = in_logged_turns(self._perceive(wizard, listens=True), logged.turns)
            perceived = Perceived.store(self._scratch / "features", turns, self._recording.notes)
        else:
            perceived = logged_features(logged, self._face_kind)
        exchanges = logged_exchanges(logged, perceived.turns)
        replay = logged.facts.get("replay", {})
        return Evidence(
            exchanges,
            perceived,
            "asr" if self._asr else "log",
            replay.get("interviewer_masked", True),
            empathised_turns(logged),
            has_times=logged.is_live or any(turn.start_s is not None for turn in logged.turns),
            labels_by=replay.get("labels_by"),
        )

    def _perceive(self, wizard: WizardPhrases, listens: bool) -> Iterable[Turn]:
        playback, transcript = Playback(self._models, self._recording, self._face_kind), self._recording.transcript
        if listens or transcript is None:
            return playback.recognised_turns(wizard)
        gap_s = self._models.settings.replay.turn_gap_s
        return playback.transcribed_turns(group_turns(transcript, wizard, gap_s))


def _choose_between_words_and_sound(recording: Recording, asr: bool) -> None:
    """Where a transcript cannot be laid over the recording, or would add nothing to it."""
    transcript = recording.transcript
    if not transcript or "audio" not in recording.files:
        return
    if asr and not (transcript.has_times and transcript.has_speakers):
        recording.transcript = None
        recording.notes.append("the transcript was not used, as --asr takes only its speakers' times")
    elif not transcript.has_times:
        recording.files = {"transcript": recording.files["transcript"]}
        recording.notes.append("the transcript has no times, so only its words were used; --asr hears the recording")
    elif transcript.has_speakers and recording.speaker_times:
        recording.notes.append("the RTTM file was not used, as the transcript names the speakers")


@contextmanager
def open_source(models: Models, source: Source, face_kind: str | None, asr: bool) -> Iterator[OpenedSource]:
    with TemporaryDirectory(prefix="harken-") as scratch:
        yield OpenedSource(models, source, face_kind, asr, Path(scratch))
