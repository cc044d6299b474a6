"""Words that the recogniser may have got wrong are never said back."""

from collections.abc import Collection
from dataclasses import replace

from agent.interview.events import Written
from agent.records.turn_record import Rejection
from dialogue.text.lexicon import NEGATORS, STOP_WORDS
from dialogue.text.words import inflections, words

MOST_OF_A_FOCUS = 0.4  # With this much of it in doubt, a sentence in other words would still rest on a guess.


def doubtful_in(text: str, doubtful: Collection[str]) -> list[str]:
    forms = {form for word in _telling(" ".join(doubtful)) for form in inflections(word)}
    return [word for word in _telling(text) if forms & inflections(word)] if forms else []


def without_doubts(written: Written, doubtful: Collection[str]) -> Written:
    if not written.sentence:
        return written
    focus = written.focus or ""
    in_focus = doubtful_in(focus, doubtful)
    is_guess = len(in_focus) >= MOST_OF_A_FOCUS * len(_telling(focus)) or NEGATORS.intersection(in_focus)
    if not (found := doubtful_in(written.sentence, doubtful) or (in_focus if is_guess else [])):
        return written
    rejection = Rejection(text=written.sentence, reason=f"may be misheard: {found[0]}")
    return replace(written, sentence=None, rejected=[*written.rejected, rejection])


def _telling(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS or word in NEGATORS]
