"""Hands out an interview's stock phrases without repeating them."""

import random
from collections.abc import Sequence


class PhraseBook:
    def __init__(self, seed: int) -> None:
        self._rng = random.Random(seed)
        self._used: list[str] = []

    def fresh(self, phrases: Sequence[str]) -> str | None:
        """A list's first phrase, then the others in random order, then None."""
        unused = [phrase for phrase in phrases if phrase not in self._used]
        if not unused:
            return None
        self._used.append(phrases[0] if phrases[0] in unused else self._rng.choice(unused))
        return self._used[-1]

    def any(self, phrases: Sequence[str]) -> str:
        """For when something must be said: a fresh phrase, or else the one unused for longest."""
        if phrase := self.fresh(phrases):
            return phrase
        phrase = min(phrases, key=self._used.index)
        self._used.remove(phrase)
        self._used.append(phrase)
        return phrase
