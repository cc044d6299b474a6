"""Who has the floor: tells a participant's turn from a cough, a backchannel or the agent's own echo."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent.interview.segmenter import ECHO_TAIL_S
from agent.interviewer import Turn
from agent.live.listener import Heard, Listener
from agent.records.log import InterviewLog
from agent.settings.schema import TurnSettings
from dialogue.intents import is_backchannel, is_echo
from dialogue.risk.rules import broken_rule

AUDIBLE_ANSWER_S = 0.8  # Wordless sound shorter than this is a cough, not an answer that was missed.
MAX_YIELDS = 3  # Or a television in the room would keep the agent silent for ever.
MAX_FALSE_STOPS = 2
OWN_VOICE = "the agent's own voice"

Show = Callable[[dict[str, Any]], None]


@dataclass
class Line:
    """One unbroken stretch of the agent's voice."""

    text: str
    is_question: bool
    start_s: float
    end_s: float = float("inf")


class Floor:
    def __init__(
        self,
        listener: Listener,
        settings: TurnSettings,
        log: InterviewLog,
        show: Show,
        question: Callable[[], str | None],
    ) -> None:
        self._listener = listener
        self._settings = settings
        self._log = log
        self._show = show
        self._question = question
        self._false_stops = 0
        self.lines: deque[Line] = deque(maxlen=8)
        self.room_echoes = settings.half_duplex
        self.yields = 0  # Moves in a row that were interrupted.
        self.in_hand: Heard | None = None  # Accepted, and not yet decided.

    @property
    def is_taken(self) -> bool:
        """A finished turn is always checked first. Only the waiting for one is limited."""
        return not self._listener.heard.empty() or (self.yields < MAX_YIELDS and self._listener.participant_has_floor)

    @property
    def is_contested(self) -> bool:
        """Whether a turn that is still going on is reason to stop the voice."""
        if self.yields >= MAX_YIELDS:
            return False
        if (so_far := self._listener.words_so_far) and not self._reason_to_ignore(so_far):
            return True
        # In a room with an echo or much noise, only words can tell.
        if self.room_echoes or self._false_stops >= MAX_FALSE_STOPS:
            return False
        return self._listener.machine.unbroken_s >= self._settings.barge_in_s

    def stopped_for_nothing(self) -> None:
        self._false_stops += 1

    async def next_turn(self) -> Heard | None:
        """Wait for what the listener has in hand. None if it is no turn."""
        heard = await self._listener.heard.get()
        return heard if isinstance(heard, Heard) and self.accept(heard) else None

    def accept(self, heard: Heard) -> bool:
        turn = heard.turn
        if reason := self._reason_to_ignore(turn):
            self._log.event("ignored", start_s=turn.start_s, end_s=turn.end_s, text=turn.text, reason=reason)
            self.room_echoes |= reason == OWN_VOICE
        else:
            self.in_hand = heard
        if turn.text:
            self._show({"type": "caption", "speaker": "you", "text": "" if reason else turn.text, "final": True})
        return not reason

    def _reason_to_ignore(self, turn: Turn) -> str | None:
        text, start_s, end_s = turn.text, turn.start_s or 0.0, turn.end_s or 0.0
        overlapped = [line for line in self.lines if line.start_s < end_s and start_s < line.end_s + ECHO_TAIL_S]
        if turn.typed:
            return None
        if not text:
            missed = not turn.whole or (end_s - start_s >= AUDIBLE_ANSWER_S and not overlapped)
            return None if missed else "no words"
        questions = [self._question(), *(line.text for line in overlapped)]
        if not overlapped or any(broken_rule(question, text) for question in questions):
            return None
        # An answer may borrow the question's words, but it outlasts the agent's voice, which an echo does not.
        within = end_s <= overlapped[-1].end_s + 2 * ECHO_TAIL_S
        if within and is_echo(text, " ".join(line.text for line in overlapped), self.room_echoes):
            return OWN_VOICE
        asked = any(line.is_question for line in overlapped)
        return "a backchannel" if (within or not asked) and is_backchannel(text, asked) else None
