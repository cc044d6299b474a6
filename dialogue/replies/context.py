"""The part of an answer that the speaker reads."""

import re
from dataclasses import dataclass, field

from dialogue.text.lexicon import FILLERS
from dialogue.text.words import WORD, Span, normalise, word_spans
from dialogue.understanding.meaning import News

EXCERPT_WORDS = 90
MIN_SIDE_WORDS = 6
NEEDS_QUESTION_WORDS = 18
QUESTION_WORDS = 25
LONGEST_WORD = 30


@dataclass(frozen=True)
class Context:
    question: str
    before: str
    focus: str
    after: str
    kind: str  # What is to be written: a "negative" or "positive" reflection, or a "probe".
    news: News = field(default_factory=News)
    emotion: str = ""  # Only S0+Emotion, a baseline, is told it.

    @classmethod
    def around(cls, question: str | None, text: str, focus: Span, kind: str, most: int = EXCERPT_WORDS) -> "Context":
        before, after = word_spans(text[: focus.start]), word_spans(text[focus.end :])
        room = max(most - len(word_spans(focus.of(text))), 2 * MIN_SIDE_WORDS)
        left = min(len(before), max(room // 2, room - len(after)))
        right = min(len(after), room - left)
        start = before[-left].start if left else focus.start
        end = len(text) if right == len(after) else focus.end + after[right - 1].end
        asked = question if question and len(word_spans(text)) <= NEEDS_QUESTION_WORDS else ""
        return cls(
            " ".join(_tidy(asked).split()[-QUESTION_WORDS:]),
            _tidy(text[start : focus.start]),
            _tidy(focus.of(text)),
            _tidy(text[focus.end : end]),
            kind,
        )

    @property
    def polarity(self) -> str | None:
        return None if self.kind == "probe" else self.kind

    @property
    def said(self) -> str:
        return re.sub(r" (?=[.,!?])", "", " ".join(filter(None, (self.before, self.focus, self.after))))


def _tidy(text: str) -> str:
    """Words and plain punctuation only, so that nothing a person says can pass for the prompt's own marks."""
    tidy, after_filler = "", False
    for piece in re.findall(rf"{WORD.pattern}|[.,!?]", text):
        if normalise(piece) in FILLERS:
            after_filler = True
        elif WORD.fullmatch(piece):
            tidy, after_filler = f"{tidy} {piece[:LONGEST_WORD]}", False
        elif not after_filler and not tidy.endswith((".", ",", "!", "?")):
            tidy += piece
    return tidy.strip().replace("’", "'")
