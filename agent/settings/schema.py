"""Settings: config/default.toml holds every default and its meaning; this holds the limits."""

import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_cache_path
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, field_validator, model_validator

from agent.settings.paths import CONFIG, SHIPPED_PROTOCOL, SHIPPED_WEIGHTS
from agent.settings.protocol_file import read_protocol
from agent.settings.user_files import MAX_KEY_PARTS, naming_the_line, read_toml, validate
from dialogue.policy.protocol import Protocol
from dialogue.replies.options import ReplyOptions, SpeakerKind
from perception.recordings.wizard import PhraseTable

Probability = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
Count = Annotated[int, Field(ge=0)]
Name = Annotated[str, Field(min_length=1)]

NO_WEIGHTS = "none"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelNames(_Section):
    gee: Name
    speaker: Name
    focus: Name
    risk: Name
    loss: Name
    text_encoder: Name
    corpus_text_encoder: Name
    emotion_classifier: Name
    empathy_scorer: Name
    face_embedder: Name
    names: Name
    whisper: Name
    voice: Name
    face_finder: str


class WeightFiles(_Section):
    detector: str
    gee: str
    speaker: str
    critic: str
    focus: str
    risk: str
    loss: str
    endings: str


class InterviewSettings(_Section):
    protocol: str
    questions_per_topic: Count
    max_depth: Annotated[int, Field(ge=0, le=3)] = 3
    short_answer_words: Count
    max_empathy_in_a_row: Annotated[int, Field(ge=1)]
    silent_questions_to_close: Annotated[int, Field(ge=1)]
    silence_s: Seconds
    backchannel_s: Annotated[float, Field(ge=0, le=3600)]
    crisis_hold_s: Seconds


class TurnSettings(_Section):
    speech_threshold: Probability
    overlap_threshold: Probability
    min_speech_s: Annotated[float, Field(ge=0, le=2)]
    pause_s: Annotated[float, Field(ge=0.15, le=5)]
    end_of_turn_s: Annotated[float, Field(ge=0.25, le=30)]
    patience_s: Annotated[float, Field(ge=0, le=30)]
    barge_in_s: Seconds
    half_duplex: bool
    max_turn_s: Seconds

    def wait_s(self, patience: float) -> float:
        """The silence that ends a turn, from the shortest at 0 to the longest at 1."""
        return self.end_of_turn_s + patience * max(0.0, self.patience_s - self.end_of_turn_s)


class FaceSettings(_Section):
    enabled: bool
    per_second: Annotated[float, Field(ge=1, le=30)]


class DetectorSettings(_Section):
    threshold: Probability | Literal["auto"]
    precision: Probability
    polarity_certainty: Probability
    person_adaptation: Probability
    recent_empathy: Probability

    @model_validator(mode="after")
    def _one_way_to_a_threshold(self) -> "DetectorSettings":
        if self.precision and self.threshold != "auto":
            raise ValueError("set detector.threshold or detector.precision, not both")
        return self


class RiskSettings(_Section):
    threshold: Probability
    ask_threshold: Probability


class CauseSettings(_Section):
    emotions: Annotated[int, Field(ge=1, le=32)]


class ReplySettings(CauseSettings):
    speaker: SpeakerKind
    alpha: Annotated[float, Field(ge=0, le=20)]
    beta: Annotated[float, Field(ge=0, le=5)]
    distractors: Annotated[int, Field(ge=1, le=4)]
    cause_words: Annotated[int, Field(ge=1, le=20)]
    min_aptness: Probability
    min_confidence: Probability
    second_try: bool
    polarity_certainty: Probability
    lead_in: bool
    deadline_s: Seconds

    def options(self) -> ReplyOptions:
        return ReplyOptions(**self.model_dump(exclude={"polarity_certainty", "lead_in", "deadline_s"}))


class IceServer(_Section):
    url: Annotated[str, Field(pattern=r"^(stun:[\w.-]+(:\d+)?|turns?:[\w.-]+(:\d+)?(\?transport=(udp|tcp))?)$")]
    username: str | None = None
    credential: str | None = None

    @model_validator(mode="after")
    def _can_log_in(self) -> "IceServer":
        if self.url.startswith("turn") and not (self.username and self.credential):
            raise ValueError(f"{self.url} needs a username and a credential, as browsers refuse a relay without them")
        return self


class ServerSettings(_Section):
    max_interviews: Annotated[int, Field(ge=1)]
    resume_s: Seconds
    pause_s: Seconds
    model_deadline_s: Seconds
    console_token: str
    alert_url: str
    alert_command: str
    public_url: str
    certificate: str
    key: str
    behind_proxy: bool
    media_address: str
    ice_servers: tuple[IceServer, ...]

    @field_validator("console_token")
    @classmethod
    def _is_hard_to_guess(cls, token: str) -> str:
        if token and not re.fullmatch(r"[!-~]{16,200}", token):
            raise ValueError("use 16 to 200 letters, digits and signs, with no space")
        return token


class StudySettings(_Section):
    require_console: bool
    wizard: bool
    wizard_wait_s: Seconds
    equal_follow_ups: bool
    equal_pause_s: Annotated[float, Field(ge=0, le=30)]
    retention_days: Annotated[float, Field(ge=0, le=36500)]


class ReplaySettings(_Section):
    phrases: str
    turn_gap_s: Seconds
    max_hours: Annotated[float, Field(gt=0, le=100)]
    cache: bool

    @property
    def max_s(self) -> float:
        return 3600 * self.max_hours


class Settings(_Section):
    version: Literal[1]
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "float32"]
    threads: Annotated[int, Field(ge=0, le=256)]
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    cache: str
    models: ModelNames
    weights: WeightFiles
    interview: InterviewSettings
    turns: TurnSettings
    face: FaceSettings
    detector: DetectorSettings
    risk: RiskSettings
    causes: CauseSettings
    reply: ReplySettings
    server: ServerSettings
    study: StudySettings
    replay: ReplaySettings
    _given: frozenset[str] = PrivateAttr(frozenset())

    def was_given(self, key: str) -> bool:
        """Whether the user set this dotted key, in a file or on the command line."""
        return key in self._given

    def without_secrets(self) -> dict[str, Any]:
        """For the log."""
        hidden = {
            "server": {
                **dict.fromkeys(("console_token", "alert_url", "alert_command"), True),
                "ice_servers": {"__all__": {"username", "credential"}},
            }
        }
        return self.model_dump(mode="json", exclude=hidden)  # type: ignore[arg-type]

    def with_profile(self, name: str) -> "Settings":
        values = self.model_dump()
        for key, value in _flatten(read_toml(CONFIG / f"profiles/{name}.toml")).items():
            if not self.was_given(key):
                _assign(values, key, value)
        return _settings_from(values, self._given)

    @property
    def cache_folder(self) -> Path:
        return Path(self.cache or os.environ.get("HARKEN_CACHE") or user_cache_path("harken")).expanduser()

    def weights_file(self, name: str) -> Path:
        path = Path(getattr(self.weights, name) or SHIPPED_WEIGHTS[name])
        if not path.is_file():
            raise ValueError(f"weights.{name}: there is no file {path}; name one written by `harken train {name}`")
        return path

    def with_detector(self, checkpoint: Path) -> "Settings":
        return self.model_copy(update={"weights": self.weights.model_copy(update={"detector": str(checkpoint)})})

    def with_speaker(self, speaker: str) -> "Settings":
        reply = validate(ReplySettings, self.reply.model_dump() | {"speaker": speaker}, "settings")
        return self.model_copy(update={"reply": reply})

    def seed_for(self, text: str) -> int:
        """The same words get the same reply, wherever they come."""
        return self.seed + zlib.crc32(text.encode(errors="replace"))

    def load_protocol(self, probes: bool = True) -> Protocol:
        max_depth = self.interview.max_depth if probes else 0
        return read_protocol(Path(self.interview.protocol or SHIPPED_PROTOCOL), max_depth)

    def load_phrases(self) -> PhraseTable:
        path = Path(self.replay.phrases or CONFIG / "wizard_phrases.toml")
        with naming_the_line(path):
            return validate(PhraseTable, read_toml(path), "")


_PATH_KEYS: tuple[str, ...] = ("cache", "interview.protocol", "models.face_finder", "weights.", "replay.phrases")
_PATH_KEYS += ("server.certificate", "server.key")


def load_settings(config: Path | None = None, overrides: Mapping[str, object] | None = None) -> Settings:
    """The defaults, then the file, then `overrides`, whose keys are dotted as in `reply.alpha`."""
    values = read_toml(CONFIG / "default.toml")
    from_file = _flatten(read_toml(config)) if config else {}
    if config:
        for key, value in from_file.items():
            _assign(values, key, _anchored(key, value, config.parent))
        with naming_the_line(config):
            validate(Settings, values, "")
    for key, value in (overrides or {}).items():
        _assign(values, key, _anchored(key, str(value) if isinstance(value, Path) else value, Path()))
    return _settings_from(values, frozenset([*from_file, *(overrides or {})]))


def _settings_from(values: dict[str, Any], given: frozenset[str]) -> Settings:
    settings = validate(Settings, values, "settings")
    settings._given = given
    return settings


def _anchored(key: str, value: object, folder: Path) -> object:
    """Paths become absolute, so that they mean the same in a log and on a cluster's workers."""
    if isinstance(value, str) and value and (key, value) != ("weights.speaker", NO_WEIGHTS):
        path = (folder / Path(value).expanduser()).absolute()
        if key.startswith(_PATH_KEYS) or (key.startswith("models.") and path.exists()):
            return str(path)
    return value


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _assign(values: dict[str, Any], key: str, value: object) -> None:
    *sections, name = key.split(".", MAX_KEY_PARTS)
    if len(sections) == MAX_KEY_PARTS:
        raise ValueError(f"the setting {key:.40}… has more than the limit of {MAX_KEY_PARTS} parts; shorten it")
    for section in sections:
        if not isinstance(values.get(section), dict):
            values[section] = {}
        values = values[section]
    values[name] = value
