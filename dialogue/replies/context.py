"""The part of an answer that the speaker reads."""

import re
from dataclasses import dataclass

from dialogue.text.lexicon import FILLERS
from dialogue.text.words import WORD, Span, normalise, word_spans

EXCERPT_WORDS = 32
MIN_SIDE_WORDS = 6
NEEDS_QUESTION_WORDS = 18
QUESTION_WORDS = 25
LONGEST_WORD = 30
# Stands for the lead-in, so that users can reword theirs without retraining.
LEAD_IN_CUES = {"negative": "Sorry.", "positive": "Good."}


@dataclass(frozen=True)
class Context:
    question: str
    before: str
    focus: str
    after: str
    polarity: str
    emotion: str = ""  # Only S0+Emotion, a baseline, is told it.

    @classmethod
    def around(cls, question: str | None, text: str, focus: Span, polarity: str) -> "Context":
        before, after = word_spans(text[: focus.start]), word_spans(text[focus.end :])
        room = max(EXCERPT_WORDS - len(word_spans(focus.of(text))), 2 * MIN_SIDE_WORDS)
        left = min(len(before), max(room // 2, room - len(after)))
        right = min(len(after), room - left)
        start = before[-left].start if left else focus.start
        end = focus.end + after[right - 1].end if right else focus.end
        asked = question if question and len(word_spans(text)) <= NEEDS_QUESTION_WORDS else ""
        return cls(
            " ".join(_tidy(asked).split()[-QUESTION_WORDS:]),
            _tidy(text[start : focus.start]),
            _tidy(focus.of(text)),
            _tidy(text[focus.end : end]),
            polarity,
        )

    @property
    def said(self) -> str:
        return " ".join(filter(None, (self.before, self.focus, self.after)))

    def prompt(self) -> str:
        answer = f"{self.before} [ {self.focus} ] {self.after}".strip()
        cue = f"{self.emotion} {LEAD_IN_CUES[self.polarity]}".lstrip()
        return f"{self.question}\n{answer}\n{cue}".lstrip()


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
