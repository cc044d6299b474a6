"""Interviews with placeholders for whatever could identify someone, in every speaker's words."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from tqdm import tqdm

from agent.records.key import Key
from agent.records.reading import LoggedInterview
from agent.records.turn_record import TurnRecord
from dialogue.identifiers.kinds import Identifier
from dialogue.identifiers.patterns import find_by_form
from dialogue.identifiers.replacing import replace_all

FindNames = Callable[[str], list[Identifier]]
Found = dict[str, list[tuple[str, str]]]  # By interview: each identifier's words and kind.
# Every other field is taken to hold words, so that one which is added later cannot leak.
_CODED_FIELDS = {
    *("interview", "topic", "item", "option", "request", "label", "choice", "correction", "action", "source"),
    *("level", "danger", "emotion", "event", "at", "kind", "by", "act", "how", "state", "stage", "labelled_by"),
    "language",
}


def find_identifiers(interviews: Sequence[LoggedInterview], find_names: FindNames) -> Found:
    @cache  # Most of Harken's lines are the same for everyone.
    def within(text: str) -> list[tuple[str, str]]:
        return [(span.of(text), kind) for span, kind in identifiers_in(text, find_names)]

    progress = tqdm(interviews, "Finding names", unit="interview", disable=None)
    return {item.id: [found for text in _texts(item) for found in within(text)] for item in progress}


def identifiers_in(text: str, find_names: FindNames) -> list[Identifier]:
    by_form = find_by_form(text)
    is_part = lambda name: any(span.start <= name.start and name.end <= span.end for span, _ in by_form)  # noqa: E731
    return by_form + [item for item in find_names(text) if not is_part(item.span)]


def deidentify(interviews: Sequence[LoggedInterview], found: Found, key: Key) -> list[LoggedInterview]:
    """It adds to the key. A name that is found once is replaced wherever else it stands."""
    for interview in interviews:
        for text, kind in sorted(dict.fromkeys(found[interview.id]), key=lambda item: " " not in item[0]):
            key.add(interview.participant, text, kind)
        theirs = interview.external_id or ""
        if len(theirs) > 5 and any(re.search(re.escape(theirs), text, re.IGNORECASE) for text in _texts(interview)):
            key.add(interview.participant, theirs, "id")
    key.spread((interview.participant, text) for interview in interviews for text in _texts(interview))
    return [_replaced(interview, key) for interview in interviews]


def _texts(interview: LoggedInterview) -> Iterator[str]:
    """Whole utterances. The other fields hold only parts of these."""
    for turn in interview.turns:
        spoken = (part.text for part in (turn.reply, turn.probe, turn.reference) if part)
        yield from filter(None, (turn.question, turn.text, *spoken))
    yield from (event["text"] for event in interview.played())


def _replaced(interview: LoggedInterview, key: Key) -> LoggedInterview:
    edit = partial(_edited, cache(partial(replace_all, placeholders=key.placeholders_of(interview.participant))))
    turns = [TurnRecord.model_validate(edit(turn.as_json())) for turn in interview.turns]
    for turn, original in zip(turns, interview.turns, strict=True):
        left = " ".join(other.text for other in turns if other.instance == turn.instance).casefold()
        # "Mercy" may be a cause word, and be gone from the text as part of "Mercy Hospital".
        turn.causes = turn.causes and [cause for cause in turn.causes if cause.word.casefold() in left]
        turn.doubtful = [word for word in turn.doubtful if word in turn.text.split()]
        if turn.focus and turn.focus.casefold() not in left and original.text != turn.text:
            turn.focus = None
    return replace(interview, turns=turns, external_id=None, edit=edit)


def _edited(edit: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        is_code = lambda name: name in _CODED_FIELDS and isinstance(value[name], str)  # noqa: E731
        return {name: part if is_code(name) else _edited(edit, part) for name, part in value.items()}
    if isinstance(value, list):
        return [_edited(edit, part) for part in value]
    return edit(value) if isinstance(value, str) else value
