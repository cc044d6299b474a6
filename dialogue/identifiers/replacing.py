"""Puts placeholders in place of known identifiers, whatever their case or punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from dialogue.identifiers.kinds import is_everyday_word
from dialogue.text.words import Span

_TOKEN = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
Value = TypeVar("Value")
Term = tuple[str, ...]


def term_of(text: str) -> Term:
    return tuple(unicodedata.normalize("NFC", token).casefold() for token in _TOKEN.findall(text))


class Glossary(Generic[Value]):
    """A name that is also an everyday word, such as Will, counts only with its capital, unless the text has none."""

    def __init__(self, entries: Iterable[tuple[str, Value]]) -> None:
        """Of two entries for the same words, the later stands."""
        self._values: dict[Term, Value] = {}
        self._any_case: set[Term] = set()
        for text, value in entries:
            self._values[term := term_of(text)] = value
            if len(term) != 1 or text.islower() or not is_everyday_word(term[0]):
                self._any_case.add(term)
        self._lengths = sorted({len(term) for term in self._values if term}, reverse=True)

    def find(self, text: str) -> Iterator[tuple[Span, Value]]:
        """The longest at each place."""
        tokens, words, at = list(_TOKEN.finditer(text)), term_of(text), 0
        has_capitals = not re.sub(r"\bI\b", "", text[1:]).islower()
        while at < len(tokens):
            for term in (words[at : at + length] for length in self._lengths):
                if term in self._values and (term in self._any_case or not (has_capitals and tokens[at][0].islower())):
                    start, at = tokens[at].start(), at + len(term) - 1
                    yield Span(start, tokens[at].end()), self._values[term]
                    break
            at += 1


def replace_all(text: str, placeholders: Glossary[str | None]) -> str:
    """An entry with no placeholder is left as it is."""
    pieces, done = [], 0
    for span, placeholder in placeholders.find(text):
        if placeholder:
            before = text[done : span.start].removesuffix("+").removesuffix("@")
            pieces += [before.removesuffix("(") if ")" in span.of(text) else before, placeholder]
            done = span.end
    return "".join(pieces) + text[done:]
