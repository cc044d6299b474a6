"""Words as the dialogue models see them."""

import re
from functools import lru_cache
from typing import NamedTuple

from dialogue.text.lexicon import FILLERS

WORD = re.compile(r"\d+(?:[.,:]\d+)+|[^\W_]+(?:['’][^\W_]+)*")


class Span(NamedTuple):
    """A run of characters in a text."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def normalise(word: str) -> str:
    return word.lower().replace("’", "'")


def words(text: str) -> list[str]:
    return [normalise(word) for word in WORD.findall(text)]


def word_spans(text: str) -> list[Span]:
    """Where each word is, fillers left out."""
    return [Span(*match.span()) for match in WORD.finditer(text) if normalise(match[0]) not in FILLERS]


def spoken_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in FILLERS]


def plain(text: str) -> str:
    """Lower case without punctuation, so that corpus transcripts and Whisper's look alike."""
    return " ".join(words(text))


def stem(word: str) -> str:
    """The word without a possessive or a contracted verb."""
    return re.sub(r"'(s|re|ve|ll|d|m)$", "", word)


@lru_cache(maxsize=20_000)
def inflections(word: str) -> frozenset[str]:
    """Every form of a lower-case word: "lost" gives "lose", "loses" and "losing"."""
    from lemminflect import getAllInflections, getAllLemmas  # It is slow to load, and `harken --help` comes here.

    lemmas = {stem(word)} | {lemma for found in getAllLemmas(stem(word)).values() for lemma in found}
    forms = {form for lemma in lemmas for found in getAllInflections(lemma).values() for form in found}
    return frozenset(form for form in {word} | lemmas | forms if WORD.fullmatch(form))
