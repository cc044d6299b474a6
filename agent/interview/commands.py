"""What an interview asks of its driver. Each that has a `job` is answered by an event with the same number."""

from dataclasses import dataclass
from typing import Any

from dialogue.policy.findings import Query
from dialogue.policy.threshold import AdaptiveThreshold
from dialogue.replies.options import ReplyOptions


@dataclass(frozen=True)
class ReadRisk:
    job: int
    questions: tuple[str, ...]
    text: str
    trusted: str


@dataclass(frozen=True)
class Detect:
    job: int
    question: str | None
    text: str
    stretches: tuple[float, ...]  # The voice and face to read with the words, each stretch by its start.
    threshold: AdaptiveThreshold
    query: Query


@dataclass(frozen=True)
class Write:
    job: int
    question: str | None
    text: str
    polarity: str  # Or "probe".
    options: ReplyOptions
    earlier: tuple[str, ...]

    @property
    def is_probe(self) -> bool:
        return self.polarity == "probe"


@dataclass(frozen=True)
class Play:
    job: int
    text: str
    from_share: float
    is_fixed: bool  # It holds nobody's own words, so its sound may be kept.
    is_slow: bool = False


@dataclass(frozen=True)
class Cancel:
    """A line that is playing still answers, with how far it got."""

    job: int


@dataclass(frozen=True)
class Backchannel:
    text: str


@dataclass(frozen=True)
class SetTimer:
    """It replaces any timer of that name. None only cancels."""

    name: str
    seconds: float | None


@dataclass(frozen=True)
class Journal:
    event: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class KeepSignals:
    """For a recording: these stretches were that turn."""

    turn: int
    stretches: tuple[float, ...]


@dataclass(frozen=True)
class Show:
    message: dict[str, Any]


@dataclass(frozen=True)
class EndTurn:
    """They say that they have finished, so the listener need not wait."""


@dataclass(frozen=True)
class StopListening:
    pass


@dataclass(frozen=True)
class Close:
    how: str


Job = ReadRisk | Detect | Write
Command = Job | Play | Cancel | Backchannel | SetTimer | Journal | KeepSignals | Show | EndTurn | StopListening | Close
