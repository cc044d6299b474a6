"""What the participant's buttons and the operator have asked of a conversation, until it acts on them."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from agent.interviewer import Choice

Pauser = Literal["participant", "operator", "connection", "console"]
MAX_ASIDES = 5


@dataclass
class Controls:
    pauses: set[Pauser] = field(default_factory=set)  # It goes on only when each has lifted their own.
    question_is_open: bool = False
    pressed: Literal["skip", "repeat"] | None = None
    typing: bool = False
    go_on: Literal["participant", "operator"] | None = None  # From the crisis hold.
    asides: deque[str] = field(default_factory=deque)  # The operator's lines.
    supervised: bool = False  # Whether a console is connected.
    wizard: bool = False
    awaited: "tuple[int, asyncio.Future[Choice | None]] | None" = None  # The turn that waits for the wizard.

    @property
    def need_attention(self) -> bool:
        return bool(self.pauses or self.pressed or self.typing or self.go_on or self.asides)

    def press(self, button: Literal["skip", "repeat"]) -> None:
        if self.question_is_open and not self.pauses:
            self.pressed = button

    def take_pressed(self) -> str | None:
        pressed, self.pressed = self.pressed, None
        return pressed

    def choose(self, turn: int | None, choice: Choice | None) -> bool:
        """None leaves the choice to the model, for whichever turn is waiting. False if it comes too late."""
        if not self.awaited or turn not in (None, self.awaited[0]) or self.awaited[1].done():
            return False
        self.awaited[1].set_result(choice)
        return True
