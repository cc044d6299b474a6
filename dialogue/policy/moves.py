"""What the policy can do."""

from dataclasses import dataclass
from typing import Literal

from dialogue.policy.empathy import Empathy
from dialogue.policy.questionnaire import ItemAnswer

Action = Literal["empathize", "follow_up", "next_question", "repeat", "wait", "check_safety", "crisis", "close"]
Alert = Literal["crisis", "emergency", "silent", "left", "declined", "unchecked"]


@dataclass(frozen=True)
class Prompt:
    """What the agent says last in a move. It counts only once `Policy.asked` confirms that it was spoken."""

    kind: Literal[
        "main", "follow_up", "probe", "item", "summary", "clarify", "again", "missed", "confirm", "safety", "closing"
    ]
    lines: tuple[str, ...]
    topic: int | None = None  # The index of a main question's, or an item's.
    item: int | None = None
    is_fixed: bool = True  # It holds none of the participant's words.
    skipped: tuple[tuple[str, str], ...] = ()  # The topics that it passes over, each by its id, and why.

    @property
    def is_new_question(self) -> bool:
        return self.kind in ("main", "follow_up", "probe", "item", "summary")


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
    probe: str | None = None  # The words to write one about, or "" for a fixed one. `prompt` stands in.
    asides: tuple[str, ...] = ()  # They meet a request, between the reply to the answer and the prompt.
    for_request: bool = False  # It only meets a request or asks for English, so the turn is no part of the answer.
    scored: ItemAnswer | None = None
    corrects: bool = False  # The turn corrects the summary.

    @property
    def is_for_safety(self) -> bool:
        return self.action in ("check_safety", "crisis")


def action_of(prompt: Prompt | None) -> Action:
    """Of a move that does no more than ask this."""
    actions: dict[str, Action] = {"follow_up": "follow_up", "probe": "follow_up", "again": "repeat", "closing": "close"}
    return actions.get(prompt.kind if prompt else "", "next_question")
