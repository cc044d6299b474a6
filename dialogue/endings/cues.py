"""What is known of a pause as it begins, as numbers for the timing model."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from dialogue.text.lexicon import FILLERS, word_set
from dialogue.text.words import spoken_words, words

REMEMBERED_PAUSES = 200
LONGEST_PAUSE_S = 5.0
# Until we know a person, they are taken to have made this many ordinary pauses.
PRIOR_PAUSES, USUAL_PAUSE_S = 10, 0.64
OPENING_WORDS = 4
_ASKS_FOR_MORE = word_set("what what's how how's why where when who which tell describe")


class Pause(NamedTuple):
    text: str  # The answer so far.
    question: str | None = None
    in_answer_s: Sequence[float] = ()  # Its earlier pauses,
    in_interview_s: Sequence[float] = ()  # and all of this person's.
    is_to_be_short: bool = False  # The question asks for a yes, a no or an option.


def cues(pause: Pause, unfinished_logit: float) -> list[float]:
    earlier = [math.log(min(length_s, LONGEST_PAUSE_S)) for length_s in pause.in_interview_s[-REMEMBERED_PAUSES:]]
    return [
        unfinished_logit,
        1 / (1 + math.exp(-unfinished_logit)),
        float(any(word in FILLERS for word in words(pause.text)[-1:])),
        math.log1p(len(spoken_words(pause.text))),
        math.log1p(min(max(pause.in_answer_s, default=0.0), LONGEST_PAUSE_S)),
        (sum(earlier) + PRIOR_PAUSES * math.log(USUAL_PAUSE_S)) / (len(earlier) + PRIOR_PAUSES),
        float(_is_open(pause.question or "")),
    ]


def _is_open(question: str) -> bool:
    return any(_ASKS_FOR_MORE.intersection(words(part)[:OPENING_WORDS]) for part in re.split(r"[.,?!]", question))
