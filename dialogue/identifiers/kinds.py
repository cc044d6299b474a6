"""What the finders return."""

from typing import Literal, NamedTuple

from dialogue.text.lexicon import STOP_WORDS
from dialogue.text.words import Span, normalise

Kind = Literal["person", "place", "organisation", "phone", "address", "email", "web", "id"]


class Identifier(NamedTuple):
    span: Span
    kind: Kind


def is_everyday_word(word: str) -> bool:
    """As "will" and "rose" are, besides being names."""
    from lemminflect import getAllLemmas  # It is slow to load.

    return normalise(word) in STOP_WORDS or bool(getAllLemmas(normalise(word)))
