"""The one value that holds a conversation."""

from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

from agent.interview.commands import Cancel, Command, Journal, ReadRisk, SetTimer, Show
from agent.interview.events import Detected, Pauser, Recorded, Written
from agent.records.turn_record import TurnRecord
from agent.settings.schema import Settings
from dialogue.policy.conditions import Arm
from dialogue.policy.moves import Alert, Move, Prompt
from dialogue.policy.policy import Policy
from dialogue.policy.threshold import AdaptiveThreshold
from dialogue.risk.levels import Risk
from perception.speech.transcript import Transcript

Stage = Literal["risk", "detect", "generate", "probe", "voice"]  # Each has at most one job, and a timer of that name.
LineState = Literal["queued", "playing", "cut", "done", "dropped"]


class Phase(Enum):
    LISTENING = auto()
    DECIDING = auto()
    CHOOSING = auto()  # The wizard is.
    LEAD_IN = auto()  # Or any other fixed remarks.
    WRITING = auto()
    REFLECTING = auto()
    PROBING = auto()  # The probe is still being written.
    ASKING = auto()
    CLOSED = auto()


@dataclass
class Utterance:
    """Sound or typing, from its start until it is ignored or decided as a turn."""

    start_s: float | None
    end_s: float | None = None
    text: str = ""
    trusted: str = ""  # Less the stretches that the recogniser was unsure of.
    stretches: tuple[float, ...] = ()
    questions: tuple[str, ...] = ()  # Those that stood when it began.
    recorded: Recorded | None = None
    typed: bool = False
    is_tapped: bool = False
    is_muffled: bool = False
    is_over: bool = False
    is_whole: bool = True  # False if some of it could not be transcribed.
    is_turn: bool = False
    talks_over: bool = False
    goes_on: bool = False
    paused_s: float | None = None  # The end of the stretch after which they are silent.
    reading: ReadRisk | None = None  # The latest that was asked for,
    risk: Risk | None = None  # and its result.
    alarm: Risk | None = None  # What was alerted.
    wizard_asked_s: float = 0.0
    timings_ms: dict[str, int] = field(default_factory=dict)
    recognised: tuple[Transcript, ...] = ()

    @property
    def doubtful(self) -> tuple[str, ...]:
        return tuple(word for part in self.recognised for word in part.all_doubtful_words)

    @property
    def english(self) -> str:
        """For the risk check alone."""
        return " ".join(part.english or part.text for part in self.recognised) or self.text

    @property
    def language(self) -> str | None:
        """That of its longest foreign stretch, unless most of it is English."""
        foreign = [part for part in self.recognised if part.language]
        is_mostly = foreign and 2 * sum(len(part.text) for part in foreign) >= len(self.text)
        return max(foreign, key=lambda part: len(part.text)).language if is_mostly else None

    @property
    def is_heard_to_its_pause(self) -> bool:
        return self.paused_s is not None and self.paused_s == self.end_s

    @property
    def is_noticed(self) -> bool:
        return bool(self.alarm or (self.risk and self.risk.level != "none"))


@dataclass
class Line:
    """One thing that the agent says."""

    text: str
    role: Literal["remark", "question", "operator"] = "remark"
    number: int = 0  # Of an operator's.
    is_whole: bool = False  # It does not give way to the participant.
    is_fixed: bool = True
    state: LineState = "queued"
    resume_share: float = 0.0
    heard_share: float = 0.0
    start_s: float | None = None
    end_s: float = 0.0  # While it plays, when it is due to end.
    length_s: float = 0.0

    @property
    def heard(self) -> str:
        words = self.text.split()
        return " ".join(words[: int(self.heard_share * len(words))])


@dataclass
class Span:
    """One unbroken stretch of the agent's voice."""

    text: str
    is_question: bool
    start_s: float
    end_s: float = float("inf")


@dataclass
class Response:
    """A move that is being made."""

    move: Move
    record: TurnRecord | None  # Until it is settled.
    lines: list[Line] = field(default_factory=list)  # Still to be said in this phase.
    said: list[Line] = field(default_factory=list)
    written: Written | None = None
    probe: Written | None = None
    probe_is_begun: bool = False
    silent_since_s: float = 0.0


@dataclass(frozen=True)
class Instance:
    """The participant's turns since the last main question or the last empathy."""

    number: int = 1
    question: str | None = None
    text: str = ""
    stretches: tuple[float, ...] = ()
    is_safe: bool = True  # All its words passed the risk check, and so may reach the speaker.
    doubtful: tuple[str, ...] = ()


@dataclass
class State:
    name: str | None
    settings: Settings
    policy: Policy
    arm: Arm
    threshold: AdaptiveThreshold
    always_empathise: bool = False

    is_live: bool = False
    phase: Phase = Phase.LISTENING
    now_s: float = 0.0
    jobs: dict[Stage, int] = field(default_factory=dict)
    jobs_begun: int = 0
    timers: set[str] = field(default_factory=set)
    commands: list[Command] = field(default_factory=list)  # Of the step under way.

    # The floor.
    utterances: list[Utterance] = field(default_factory=list)
    typed_ids: set[str] = field(default_factory=set)
    spans: deque[Span] = field(default_factory=lambda: deque(maxlen=8))
    ignored: tuple[float, str] = (0.0, "")  # When the last that half duplex dropped ended, and its own words.
    yields: int = 0  # Moves in a row that were interrupted.
    false_stops: int = 0
    room_echoes: bool = False
    backchannels: int = 0
    backchannel_s: float = 0.0

    # The turn that is being decided, and those before it.
    turn: Utterance | None = None
    detected: Detected | None = None
    instance: Instance = field(default_factory=Instance)
    previous: TurnRecord | None = None
    reflections: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    overtaken: tuple[Prompt, bool] | None = None  # A question that this turn came before, and whether it had begun.

    # The agent's voice.
    response: Response | None = None
    playing: Line | None = None
    is_stopping: bool = False
    operator_lines: list[Line] = field(default_factory=list)

    # Buttons and the console.
    pauses: set[Pauser] = field(default_factory=set)
    owes_question: bool = False  # A pause came while it stood.
    question_is_open: bool = False
    pause_is_due: bool = False  # They asked for a moment, and have not come back.
    pressed: str | None = None
    hold_lifted: bool = False
    wizard: bool = False

    # The page.
    topic_number: int = 0
    expression: str = "neutral"
    shows_help: bool = False

    # The end.
    leaving_alerted: bool = False
    goodbye: str | None = None  # How it will have ended, once the closing is said.
    ending: str | None = None
    is_listening: bool = True

    @property
    def turns(self) -> int:
        return self.previous.turn if self.previous else 0

    @property
    def may_listen(self) -> bool:
        """While it is paused nothing is heard, seen or recorded."""
        return not self.pauses and not self.ending

    @property
    def expects_short_answer(self) -> bool:
        return self.policy.expects_short_answer

    @property
    def waiting_lines(self) -> list[Line]:
        return [line for line in self.operator_lines if line.state in ("queued", "cut")]

    def journal(self, event: str, /, **fields: Any) -> None:
        self.commands.append(Journal(event, fields))

    def alert(self, kind: Alert) -> None:
        self.shows_help = True
        self.journal("alert", kind=kind)

    def caption(self, speaker: str, text: str, final: bool = True) -> None:
        self.commands.append(Show({"type": "caption", "speaker": speaker, "text": text, "final": final}))

    def set_timer(self, name: str, seconds: float) -> None:
        self.timers.add(name)
        self.commands.append(SetTimer(name, seconds))

    def cancel_timer(self, name: str) -> None:
        if name in self.timers:
            self.timers.remove(name)
            self.commands.append(SetTimer(name, None))

    def begin_job(self, stage: Stage, deadline_s: float | None) -> int:
        self.jobs_begun = self.jobs[stage] = self.jobs_begun + 1
        if deadline_s is not None:
            self.set_timer(stage, deadline_s)
        return self.jobs_begun

    def end_job(self, stage: Stage, cancel: bool = False) -> None:
        self.cancel_timer(stage)
        if (job := self.jobs.pop(stage, None)) and cancel:
            self.commands.append(Cancel(job))

    def mark_asked(self, prompt: Prompt) -> None:
        self.policy.asked(prompt)
        for topic, reason in prompt.skipped:
            self.journal("skipped", topic=topic, reason=reason)
        self.journal("asked", kind=prompt.kind, text=prompt.lines[-1], topic=self.policy.agenda.topic_id)
        if prompt.kind in ("main", "item", "summary"):
            self.new_instance()

    def new_instance(self) -> None:
        if self.instance.text:
            self.instance = Instance(self.instance.number + 1)
