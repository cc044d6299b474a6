"""The answers in a file of timed interviews, each cut at its pauses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from agent.lab.data.people import Account, Part, person_of
from agent.settings.user_files import read_jsonl
from dialogue.endings.cues import REMEMBERED_PAUSES, Pause
from dialogue.text.words import plain

CORAAL = "people/coraal.jsonl"
PAUSE_S = 0.2
TURN_WORDS = 3  # With fewer, the interviewer asked nothing and took no floor.
LONG_ANSWER_WORDS = 8
_NOT_WORDS = ("", "laughs")  # A transcriber's note, which a recogniser would not write.

Time = Annotated[float, Field(ge=0)]


class Row(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    interview: str
    speaker: str
    words: list[tuple[str, Time, Time]]


class Answer(NamedTuple):
    interview: str
    pauses: list[Pause]  # The last is its true end.
    lengths_s: list[float]  # Of all but the last.
    words: int

    @property
    def part(self) -> Part:
        return Account("coraal", person_of(self.interview), "").part

    @property
    def is_long(self) -> bool:
        return self.words >= LONG_ANSWER_WORDS


def read_answers(path: Path, punctuated: bool = False) -> list[Answer]:
    """A transcriber's punctuation tells what came next, so by default every pause gets a full stop and no more."""
    interviews: dict[str, list[Row]] = defaultdict(list)
    for row in read_jsonl(path, Row):
        if row.words:
            interviews[row.interview].append(row)
    return [answer for rows in interviews.values() for answer in _answers(rows, punctuated)]


def _answers(rows: Sequence[Row], punctuated: bool) -> Iterator[Answer]:
    ((interviewee, _),) = Counter(row.speaker for row in rows for _ in row.words).most_common(1)
    earlier_s: list[float] = []
    for before, row, after in zip([None, *rows], rows, [*rows[1:], None], strict=False):
        if row.speaker != interviewee:
            continue
        question = " ".join(word for word, *_ in before.words) if before else None
        said, pauses, lengths_s = "", [], list[float]()
        for (word, _, end_s), following in zip(row.words, [*row.words[1:], None], strict=True):
            if plain(word) not in _NOT_WORDS:
                said = f"{said} {word if punctuated else plain(word)}".lstrip()
            if following and round(following[1] - end_s, 3) < PAUSE_S:
                continue
            text = said if punctuated else f"{said}."
            pauses.append(Pause(text, question, tuple(lengths_s), earlier_s[-REMEMBERED_PAUSES:]))
            if following:
                lengths_s.append(following[1] - end_s)
                earlier_s.append(lengths_s[-1])
        others = [other for other in (before, after) if other]
        if others and all(other.speaker != interviewee and len(other.words) >= TURN_WORDS for other in others):
            yield Answer(row.interview, pauses, lengths_s, len(row.words))
