"""What the policy wants looked for in a turn, and what was found."""

from dataclasses import dataclass

from dialogue.understanding.meaning import Meaning


@dataclass(frozen=True)
class Query:
    question: str | None
    text: str  # This turn's alone.
    options: tuple[str, ...] = ()
    open_points: tuple[str, ...] = ()  # Aims and later questions that it may already answer.
    may_be_aside: bool = False  # They asked for a moment, and may be speaking of something else.
    wants_main_point: bool = False


@dataclass(frozen=True)
class Findings:
    """The defaults stand where the model has failed."""

    meaning: Meaning | None = None
    option: int | None = None
    covered: tuple[str, ...] = ()
    is_aside: bool = False  # It does not answer the question. Read only for a correction, or after a wait.
    main_point: str | None = None
    is_doubtful: bool = False  # The recogniser was unsure of some of it.
    language: str | None = None  # Its code, if the turn is not in English.
