"""Measures of replies."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from dialogue.causes.ranking import is_candidate
from dialogue.text.words import inflections, words


def coverage(reply: str, causes: Iterable[str]) -> int:
    """How many different cause words the reply uses, in any inflection. Stop words do not count."""
    said = set(words(reply))
    wanted = {word for cause in causes for word in words(cause) if is_candidate(word)}
    return len({min(used) for word in wanted if (used := inflections(word) & said)})


def distinct_2(replies: Sequence[str]) -> float:
    """The share of all word pairs that are different."""
    pairs = [pair for reply in replies for pair in pairwise(words(reply))]
    return len(set(pairs)) / max(len(pairs), 1)
