"""All that can happen to an interview. A live one journals each, so that a restart can take them again."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic import TypeAdapter

from agent.records.turn_record import CauseRecord, Label, Modalities, Reference, Rejection
from dialogue.policy.empathy import Opportunity
from dialogue.policy.findings import Findings
from dialogue.risk.levels import Risk
from perception.speech.transcript import Transcript

Pauser = Literal["participant", "operator", "connection", "console"]


@dataclass(frozen=True)
class Started:
    is_supervised: bool = False


@dataclass(frozen=True)
class Restarted:
    """The process died, and with it every job, timer and connection."""


@dataclass(frozen=True)
class SpeechBegan:
    start_s: float
    is_muffled: bool = False  # In half duplex, it began under the agent's voice.


@dataclass(frozen=True)
class TalkedOver:
    """Unbroken speech during the agent's, long enough to stop for before any word is known."""


@dataclass(frozen=True)
class SpeechPaused:
    """The newest speech has stopped for now. `end_s` is that of its last stretch."""

    end_s: float


@dataclass(frozen=True)
class SpeechResumed:
    pass


@dataclass(frozen=True)
class Transcribed:
    """A stretch of the oldest speech that has not ended. `text` is None if the recogniser failed."""

    start_s: float
    end_s: float
    text: str | None
    is_doubtful: bool = False
    goes_on: bool = False  # They are already speaking again, or have stopped in mid-sentence.
    spent_ms: int = 0
    doubtful_words: tuple[str, ...] = ()
    language: str | None = None
    english: str = ""


@dataclass(frozen=True)
class SpeechEnded:
    start_s: float
    end_s: float


@dataclass(frozen=True)
class ListeningEnded:
    """No more speech will come."""


@dataclass(frozen=True)
class Typed:
    id: str
    text: str


@dataclass(frozen=True)
class Recorded:
    """A whole turn of an interview that someone else held."""

    question: str | None
    text: str
    start_s: float | None = None
    end_s: float | None = None
    stretches: tuple[float, ...] = ()
    ends_instance: bool = False
    reference: Reference | None = None
    got_empathy: bool | None = None  # None goes by what Harken would have done.
    recognised: tuple[Transcript, ...] = ()  # Its stretches, if the words are the recogniser's.


@dataclass(frozen=True)
class RiskRead:
    job: int
    risk: Risk
    spent_ms: int = 0


@dataclass(frozen=True)
class Detected:
    job: int
    opportunity: Opportunity
    probabilities: dict[str, float]  # Unrounded.
    modalities: Modalities
    spent_ms: int = 0
    findings: Findings = field(default_factory=Findings)


@dataclass(frozen=True)
class Written:
    job: int
    sentence: str | None = None
    focus: str | None = None
    emotion: str | None = None
    causes: list[CauseRecord] | None = None
    distractors: list[str] | None = None
    rejected: list[Rejection] = field(default_factory=list)
    timings_ms: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Sounding:
    job: int
    length_s: float


@dataclass(frozen=True)
class Played:
    """To its end, or as far as it had got when it was stopped."""

    job: int
    share: float
    was_stopped: bool = False


@dataclass(frozen=True)
class Failed:
    job: int
    error: str


@dataclass(frozen=True)
class TimerFired:
    name: str


@dataclass(frozen=True)
class Pressed:
    button: Literal["skip", "repeat", "back", "typing", "continue", "done"]


@dataclass(frozen=True)
class Tapped:
    """An option of the item on screen. One for any other item has come too late."""

    item: str
    option: int


@dataclass(frozen=True)
class PauseSet:
    by: Pauser
    on: bool


@dataclass(frozen=True)
class ConsoleSet:
    connected: bool


@dataclass(frozen=True)
class WizardSet:
    on: bool


@dataclass(frozen=True)
class Chose:
    """The wizard's label for a turn, in place of the detector's. `text` is a reply in their own words."""

    turn: int
    label: Label
    text: str | None = None


@dataclass(frozen=True)
class WizardTyping:
    """The wizard is writing a reply to this turn, and needs more time."""

    turn: int


@dataclass(frozen=True)
class LineSent:
    text: str


@dataclass(frozen=True)
class HoldLifted:
    on: bool = True  # False takes it back, if the questions have not begun again.


@dataclass(frozen=True)
class EndAsked:
    how: str


Result = RiskRead | Detected | Written | Sounding | Played | Failed
Spoken = SpeechBegan | TalkedOver | SpeechPaused | SpeechResumed | Transcribed | SpeechEnded
Heard = Spoken | ListeningEnded | Typed | Recorded
Control = Pressed | Tapped | PauseSet | ConsoleSet | WizardSet | WizardTyping | Chose | LineSent | HoldLifted | EndAsked
Event = Started | Restarted | TimerFired | Heard | Result | Control
_FORMS: dict[str, TypeAdapter[Any]] = {kind.__name__: TypeAdapter(kind) for kind in get_args(Event)}


def to_json(event: Event) -> dict[str, Any]:
    name = type(event).__name__
    return {"kind": name, "fields": _FORMS[name].dump_python(event, mode="json")}


def from_json(entry: dict[str, Any]) -> Event:
    event: Event = _FORMS[entry["kind"]].validate_python(entry["fields"])
    return event
