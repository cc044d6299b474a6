"""What the policy can do."""

from dataclasses import dataclass
from typing import Literal

from dialogue.policy.empathy import Empathy

Action = Literal["empathize", "follow_up", "next_question", "repeat", "check_safety", "crisis", "close"]
Alert = Literal["crisis", "emergency", "silent", "left", "declined", "unchecked"]


@dataclass(frozen=True)
class Prompt:
    """What the agent says last in a move. It counts only once `Policy.asked` confirms that it was spoken."""

    kind: Literal["main", "follow_up", "clarify", "again", "missed", "safety", "closing"]
    lines: tuple[str, ...]
    topic: int | None = None  # The index of a main question's.


@dataclass(frozen=True)
class Move:
    action: Action
    reason: str
    prompt: Prompt | None
    empathy: Empathy | None = None
    remarks: tuple[str, ...] = ()  # Fixed words before the prompt.
    whole: bool = False  # The remarks do not give way to the participant.
    withheld: bool = False  # The remarks stand where empathy would have, in a study's arm without it.
    early: bool = False  # A close before the protocol's end.
    shows_help: bool = False
    alert: Alert | None = None  # For the researcher.

    @property
    def is_for_safety(self) -> bool:
        return self.action in ("check_safety", "crisis")
