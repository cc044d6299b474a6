"""The closing summary. It quotes the person, so that it can put no words in their mouth."""

import re
from dataclasses import dataclass

from dialogue.policy.moves import Move, Prompt
from dialogue.policy.wording import SummaryWords
from dialogue.text.lexicon import STOP_WORDS
from dialogue.text.words import Span, spoken_words, stem
from dialogue.understanding.meaning import Request

MIN_WORDS, MAX_WORDS, MIN_CONTENT_WORDS = 4, 30, 2
BARE_WORDS, MAX_ADDED_WORDS = 4, 8


@dataclass(frozen=True)
class Point:
    topic: int
    text: str
    weight: float


def main_point(text: str, focus: Span) -> str:
    """The focus, taken on to the end of its clause where that is near. A question is no point."""
    rest = re.match(r"([^.,;:!?…]*)(.?)", text[focus.end :])
    assert rest
    if not focus.of(text) or len(spoken_words(rest[1])) > MAX_ADDED_WORDS:
        return focus.of(text)
    return "" if "?" in focus.of(text) + rest[2] else focus.of(text) + rest[1]


class Summary:
    def __init__(self, words: SummaryWords) -> None:
        self.words = words
        self._points: list[Point] = []
        self._asked_what = False

    def note(self, topic: int, text: str, weight: float) -> None:
        said = spoken_words(text)
        if MIN_WORDS <= len(said) <= MAX_WORDS and len({*map(stem, said)} - STOP_WORDS) >= MIN_CONTENT_WORDS:
            self._points.append(Point(topic, " ".join(text.split()).strip(' .,;:!?…"“”'), weight))

    def forget(self, topic: int) -> None:
        self._points = [point for point in self._points if point.topic != topic]

    def forget_last(self) -> None:
        del self._points[-1:]

    @property
    def points(self) -> list[str]:
        """The weightiest of each topic, and of those the weightiest few, in the order in which they were said."""
        best = {point.topic: point for point in sorted(self._points, key=lambda point: point.weight)}
        chosen = sorted(best.values(), key=lambda point: -point.weight)[: self.words.points]
        return list(dict.fromkeys(point.text for point in sorted(chosen, key=lambda point: point.topic)))

    def prompt(self) -> Prompt | None:
        frames = self.words.point
        quoted = [frames[min(at, len(frames) - 1)].replace("{point}", text) for at, text in enumerate(self.points)]
        lines = (self.words.introduction, *quoted, self.words.question)
        return Prompt("summary", lines, is_fixed=False) if quoted else None

    def answer(self, text: str, said_yes: bool | None, request: Request | None, closing: Prompt) -> Move:
        """Whatever is not plain agreement is kept as a correction: the researcher can read it, and we cannot."""
        said = spoken_words(text)
        is_bare, objects = len(said) <= BARE_WORDS, request == "correction" or said_yes is False
        if is_bare and objects and not self._asked_what:
            self._asked_what = True
            return Move("follow_up", "the summary was not right", Prompt("summary", (self.words.what_to_change,)))
        if self._asked_what or objects or (not is_bare and (not said_yes or "but" in said)):
            return Move("close", "the summary was corrected", closing, remarks=(self.words.corrected,), corrects=True)
        return Move("close", "the summary was accepted", closing, remarks=(self.words.confirmed,))
