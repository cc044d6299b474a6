"""One turn with all that was read in it, and which request it makes."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from dialogue.policy.empathy import Opportunity
from dialogue.policy.findings import Findings
from dialogue.policy.intents import asks_to_continue, intent_of, says_yes
from dialogue.risk.levels import Risk
from dialogue.text.words import spoken_words
from dialogue.understanding.meaning import Meaning, Request

LEAVING: tuple[Request, ...] = ("stop", "withdraw")
BARE_WORDS = 3
_OF_INTENT: dict[str | None, Request] = {"withdraw": "withdraw", "stop": "stop", "skip": "pass", "repeat": "repeat"}
_SENTENCE_END = re.compile(r"[.;!?]+|\band\b")


@dataclass(frozen=True)
class Asking:
    request: Request
    also_answers: bool = False
    is_plain: bool = False  # A fixed form of words, which no model has had to interpret.


class Turn(NamedTuple):
    text: str
    instance_text: str
    opportunity: Opportunity | None
    risk: Risk
    findings: Findings
    asking: Asking | None
    is_to_operator: bool

    @property
    def request(self) -> Request | None:
        return self.asking.request if self.asking else None

    @property
    def said_yes(self) -> bool | None:
        """A bare yes or no needs no model. In a longer answer the meaning comes first."""
        plainly, meant = says_yes(self.text), (self.findings.meaning or Meaning()).says_yes
        in_order = (plainly, meant) if len(spoken_words(self.text)) <= BARE_WORDS else (meant, plainly)
        return next((reading for reading in in_order if reading is not None), None)


def request_in(text: str, risk: Risk, meaning: Meaning | None = None) -> Asking | None:
    """A model's reading of a wish counts only where there is no risk: "I can't do this" may be either."""
    parts = {intent_of(part) for part in _SENTENCE_END.split(text) if part.strip()}
    intents = {intent_of(text)} if intent_of(text) or risk.level != "none" else parts
    if intents and intents <= _OF_INTENT.keys():
        return Asking(next(request for intent, request in _OF_INTENT.items() if intent in intents), is_plain=True)
    if intents == {"continue"}:
        return None
    # The models take talk of going on with the interview for talk of ending it.
    may_leave = risk.level == "none" and not (asks_to_continue(text) and parts.isdisjoint(LEAVING))
    if meaning and meaning.request:
        is_masked = not may_leave and meaning.request in (*LEAVING, "pass")
        return None if is_masked else Asking(meaning.request, meaning.also_answers)
    return Asking(_OF_INTENT[risk.wish]) if risk.wish and may_leave else None
