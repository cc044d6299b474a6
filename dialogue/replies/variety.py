"""Keeps sentences from all sounding alike. Left alone, a greedy speaker has one favourite form."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from dialogue.text.words import words

# Such sentences tend to tell people what they did. Read blind, they were the least apt and most often hurtful.
POOR_OPENINGS = frozenset({"no", "so", "you", "you're", "you've", "you'd", "that's"})
# A reflection names the thing and links it to a feeling, or opens with the feeling.
FEELING_FIRST = frozenset({"it's", "how", "what"})
NEAR_MISSES = frozenset({"it", "hows", "how's", "whats", "what's"})  # It turns to these when those are withheld.
# How often each is allowed.
OPENING_SHARES, LINK_SHARES = {"having": 0.4, "how": 0.65}, {"must": 0.25, "sounds": 0.5}


class Avoided(NamedTuple):
    openings: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()


def avoided(kind: str, earlier: Sequence[str], seed: int) -> Avoided:
    """`earlier` holds this interview's sentences so far."""
    if kind == "probe":
        return Avoided(POOR_OPENINGS)
    rng = random.Random(seed)
    last = next((words(sentence) for sentence in reversed(earlier) if not sentence.endswith("?")), [])
    opening = rng.choice(sorted(FEELING_FIRST.difference(last[:1])))
    links = frozenset(link for link, share in LINK_SHARES.items() if rng.random() > share or link in last)
    common = (word for word, share in OPENING_SHARES.items() if rng.random() > share)
    return Avoided(POOR_OPENINGS.union(common, NEAR_MISSES, FEELING_FIRST - {opening}, last[:1]), links)
