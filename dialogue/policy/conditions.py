"""A study's arms. The policy makes the same move in each, and the arm then changes only its empathy."""

from dataclasses import replace
from typing import Literal, get_args

from dialogue.policy.moves import Move, action_of
from dialogue.policy.phrases import PhraseBook
from dialogue.policy.protocol import LeadIns
from dialogue.replies.options import SpeakerKind

Condition = Literal["none", "stock", "s0", "focused"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
SPEAKERS: dict[Condition | None, SpeakerKind] = {"s0": "base", "focused": "focused"}


class Arm:
    def __init__(self, condition: Condition | None, lead_ins: LeadIns, seed: int) -> None:
        self.condition = condition
        self._lead_ins = lead_ins
        self._phrases = PhraseBook(seed)  # Its own, so that the policy picks the same questions in every arm.

    def apply(self, move: Move) -> Move:
        if self.condition == "stock" and move.empathy:
            return replace(move, empathy=replace(move.empathy, reflect=False))
        if self.condition != "none" or move.is_for_safety:
            return move
        if move.empathy:
            action = "follow_up" if move.probe else action_of(move.prompt)
            reason = f"{move.reason}; this arm has no empathy"
            return replace(
                move, action=action, reason=reason, empathy=None, remarks=(self._plain_thanks(),), withheld=True
            )
        # "Thank you for trusting me with that" is empathy too.
        remarks = (self._plain_thanks() if line in self._lead_ins.neutral else line for line in move.remarks)
        return replace(move, remarks=tuple(remarks))

    def _plain_thanks(self) -> str:
        return self._phrases.any(self._lead_ins.withheld)
