"""Finds turns in a stream of speech probabilities. No I/O and no clock: media time comes in as a number."""

import math
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

from agent.settings.schema import TurnSettings
from dialogue.endings.cues import LONGEST_PAUSE_S, REMEMBERED_PAUSES

PRE_ROLL_S = 0.25
POST_ROLL_S = 0.15
MAX_STRETCH_S = 12.0  # Fits Whisper's short window.
HYSTERESIS = 0.15
CUT_SEARCH_WINDOWS = 90
MORE_PATIENCE = 0.5  # The least after hard news, in the crisis hold, and for someone who was just interrupted.
IN_TRANSIT_S = 0.3  # Sound may arrive this long after a button that was pressed later.
ECHO_TAIL_S = 0.3  # The agent's voice takes this long to come back through a microphone.


class State(Enum):
    WAITING = auto()
    ONSET = auto()
    SPEAKING = auto()
    PAUSED = auto()


@dataclass(frozen=True)
class TurnBegan:
    start_s: float
    is_muffled: bool = False  # In half duplex, under the agent's voice.


@dataclass(frozen=True)
class StretchEnded:
    """Speech up to a pause, ready to be transcribed while the turn goes on."""

    start_s: float
    end_s: float


@dataclass(frozen=True)
class TurnEnded:
    start_s: float
    end_s: float


TurnEvent = TurnBegan | StretchEnded | TurnEnded


class Segmenter:
    def __init__(self, settings: TurnSettings) -> None:
        self._settings = settings
        self.state = State.WAITING
        self.now_s = 0.0
        self.agent_speaking = False
        self.more_is_likely = False
        self.is_urgent = False  # Then only an unfinished sentence is waited for.
        self.pauses_s: deque[float] = deque(maxlen=REMEMBERED_PAUSES)  # After which this person went on.
        self.turn_pauses_s: list[float] = []
        self._onset_s = 0.0
        self._turn_start_s = 0.0
        self._stretch_start_s = 0.0
        self._last_speech_s = 0.0
        self._cut_until_s = 0.0
        self._speech_began_s = 0.0
        self._muffled_until_s = 0.0
        self._unfinished, self._patience = 1.0, 0.0
        self._done_s = math.inf
        self._turn_end_s, self._gap_before_turn_s = -math.inf, math.inf
        self._turn_is_muffled = False
        self._recent: deque[tuple[float, float]] = deque(maxlen=CUT_SEARCH_WINDOWS)

    @property
    def in_turn(self) -> bool:
        return self.state in (State.SPEAKING, State.PAUSED)

    @property
    def unbroken_s(self) -> float:
        """How long the person has been speaking without a pause."""
        return self._last_speech_s - self._speech_began_s if self.state is State.SPEAKING else 0.0

    @property
    def _is_muffled(self) -> bool:
        return self.now_s < self._muffled_until_s

    def judge_pause(self, stretch_end_s: float, unfinished: float, patience: float = 0.0) -> None:
        """How unfinished the last sentence is, and how likely another, from 0 to 1. Until then the wait is longest."""
        if self.state is State.PAUSED and stretch_end_s == self._cut_until_s:
            self._unfinished, self._patience = unfinished, patience

    def note_hard_news(self) -> None:
        """For this pause, unless it follows a bare yes or no."""
        self._patience = self._patience and max(self._patience, MORE_PATIENCE)

    def note_interruption(self) -> None:
        """The latest turn was the rest of the one before, so the silence between them was one of their pauses."""
        if self._settings.pause_s <= self._gap_before_turn_s <= LONGEST_PAUSE_S:
            self.pauses_s.append(self._gap_before_turn_s)
        self._gap_before_turn_s = math.inf

    def note_done(self) -> None:
        """They say that they have finished."""
        if self.in_turn:
            self._done_s = min(self._done_s, self.now_s + IN_TRANSIT_S * (self.state is State.SPEAKING))

    def hear(self, now_s: float, probability: float) -> list[TurnEvent]:
        """Take the window that ends at `now_s`."""
        window_start_s, self.now_s = self.now_s, now_s
        self._recent.append((probability, now_s))
        threshold = self._settings.overlap_threshold if self.agent_speaking else self._settings.speech_threshold
        if self.state in (State.ONSET, State.SPEAKING):
            threshold = max(threshold - HYSTERESIS, threshold / 2)
        if self.agent_speaking and self._settings.half_duplex:
            self._muffled_until_s = now_s + ECHO_TAIL_S
        speech, silent_s = probability >= threshold, window_start_s - self._last_speech_s
        if self.in_turn and self._turn_is_muffled != self._is_muffled:
            return self.finish()  # The agent's echo is kept apart from what is said before and after it.
        if now_s >= self._done_s:
            return self.finish()
        if speech:
            self._last_speech_s = now_s
        if speech and self.state is State.PAUSED:
            self.pauses_s.append(silent_s)
            self.turn_pauses_s.append(silent_s)
        if not self.in_turn:
            return self._before_turn(speech, window_start_s)
        if now_s - self._turn_start_s >= self._settings.max_turn_s:
            return self.finish()
        return self._while_speaking() if self.state is State.SPEAKING else self._while_paused(speech, window_start_s)

    def finish(self) -> list[TurnEvent]:
        """Close the turn in hand, if there is one."""
        if not self.in_turn:
            return []
        events: list[TurnEvent] = [self._cut(self._last_speech_s + POST_ROLL_S)] if self.state is State.SPEAKING else []
        self.state, self._done_s, self._turn_end_s = State.WAITING, math.inf, self._last_speech_s
        return [*events, TurnEnded(self._turn_start_s, self._last_speech_s)]

    def _before_turn(self, speech: bool, window_start_s: float) -> list[TurnEvent]:
        if not speech:
            self.state = State.WAITING
            return []
        if self.state is State.WAITING:
            self.state, self._onset_s = State.ONSET, window_start_s
        if self.now_s - self._onset_s < self._settings.min_speech_s:
            return []
        self._turn_start_s, self._turn_is_muffled = self._onset_s, self._is_muffled
        self._gap_before_turn_s, self.turn_pauses_s = self._onset_s - self._turn_end_s, []
        self._open_stretch(self._onset_s)
        return [TurnBegan(self._turn_start_s, self._is_muffled)]

    def _while_speaking(self) -> list[TurnEvent]:
        if self.now_s - self._last_speech_s >= self._settings.pause_s:
            self.state = State.PAUSED
            return [self._cut(self._last_speech_s + POST_ROLL_S)]
        if self.now_s - self._stretch_start_s >= MAX_STRETCH_S and self.now_s == self._last_speech_s:
            _, quietest_s = min(list(self._recent)[:-4] or self._recent)
            stretch = self._cut(quietest_s)
            self._stretch_start_s = stretch.end_s
            return [stretch]
        return []

    def _while_paused(self, speech: bool, window_start_s: float) -> list[TurnEvent]:
        if speech:
            self._open_stretch(window_start_s)
        elif self.now_s - self._last_speech_s >= self._wait_s():
            return self.finish()
        return []

    def _wait_s(self) -> float:
        patience = 0.0 if self.is_urgent else max(self._patience, MORE_PATIENCE * self.more_is_likely)
        return self._settings.wait_s(max(self._unfinished, patience))

    def _open_stretch(self, speech_start_s: float) -> None:
        self.state, self._stretch_start_s = State.SPEAKING, max(speech_start_s - PRE_ROLL_S, self._cut_until_s)
        self._speech_began_s, self._unfinished = speech_start_s, 1.0

    def _cut(self, end_s: float) -> StretchEnded:
        self._cut_until_s = max(min(end_s, self.now_s), self._stretch_start_s)
        return StretchEnded(self._stretch_start_s, self._cut_until_s)
