"""Reads what the recorded interviewer did, by a table of phrases."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

Phrases = tuple[Annotated[str, StringConstraints(pattern=r"\w", max_length=200)], ...]
KINDS = ("negative", "positive", "none", "backchannel", "follow_up")
_QUESTION_OPENER = re.compile(
    r"(wh(at|en|ere|o|y|ich)|how)('s)?|do|does|did|is|are|was|were|have|has|can|could|would|tell|so|and|now|i'd"
    r"|thanks?|let|let's|um|uh|well"
)
_FILLERS = ("um", "uh", "well", "so")
_PADDING = frozenset(
    {"um", "uh", "well", "so", "and", "please", "is", "that", "was", "can", "could", "would", "you", "not"}
)


class PhraseTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1]
    negative: Phrases
    positive: Phrases
    none: Phrases
    backchannel: Phrases
    follow_up: Phrases


@dataclass(frozen=True)
class Line:
    """One line of the interviewer's."""

    kinds: tuple[str, ...]
    question: str | None  # What it asks or says beyond its reactions.
    is_new_question: bool

    @property
    def is_backchannel(self) -> bool:
        return not self.is_new_question and set(self.kinds) <= {"backchannel"}

    @property
    def is_unmatched(self) -> bool:
        return self.is_new_question and set(self.kinds) <= {"backchannel"}


class WizardPhrases:
    def __init__(self, table: PhraseTable) -> None:
        phrases = [(_words(phrase), kind) for kind in KINDS for phrase in getattr(table, kind)]
        self._phrases = sorted(phrases, key=lambda phrase: -len(phrase[0]))
        self._longest = max((len(phrase) for phrase, _ in phrases), default=0)

    def read(self, text: str) -> Line:
        words, kinds = _words(text), []
        while (found := self._reaction_opening(words)) or (words and words[0] in _FILLERS):
            kinds += [found[1]] if found else []
            del words[: found[0] if found else 1]
        rest = list(words)
        for at, length, kind in reversed(list(self._within(words))):
            kinds.append(kind)
            del rest[at : at + length]
        if "follow_up" in kinds:
            # "Why" alone asks for more; "why did you move" is a question of its own.
            is_new = len(words) - len(rest) == 1 and not _PADDING.issuperset(rest)
            return Line(tuple(kinds), " ".join(words), is_new)
        is_new = not _PADDING.issuperset(rest)
        return Line(tuple(kinds), " ".join(rest) if is_new else None, is_new)

    def _reaction_opening(self, words: list[str]) -> tuple[int, str] | None:
        for phrase, kind in self._phrases:
            if words[: len(phrase)] == phrase:
                after = words[len(phrase) : len(phrase) + self._longest]
                # "Nice" is praise before a question, but not in "nice to meet you".
                alone = (
                    not after
                    or _QUESTION_OPENER.fullmatch(after[0])
                    or any(after[: len(p)] == p for p, _ in self._phrases)
                )
                if kind != "follow_up" and (alone or len(phrase) > 1 or kind != "positive"):
                    return len(phrase), kind
                return None
        return None

    def _within(self, words: list[str]) -> Iterator[tuple[int, int, str]]:
        """Follow-ups anywhere, and empathy of more than a word: "nice" inside a question is not a reaction."""
        at = 0
        while at < len(words):
            for phrase, kind in self._phrases:
                counts = kind == "follow_up" or (kind in ("negative", "positive") and len(phrase) > 1)
                if counts and words[at : at + len(phrase)] == phrase:
                    yield at, len(phrase), kind
                    at += len(phrase) - 1
                    break
            at += 1


def response_label(lines: Sequence[Line], is_last: bool) -> str | None:
    """The label that a response gives the instance before it, or None if the instance goes on."""
    kinds = [kind for line in lines for kind in line.kinds]
    if empathy := [kind for kind in kinds if kind in ("negative", "positive")]:
        return empathy[0]
    if any(line.is_new_question for line in lines) or ("none" in kinds and "follow_up" not in kinds):
        return "none"
    return "none" if is_last and lines else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:'[^\W_]+)*", text.lower().replace("’", "'"))
