"""How much of a text falls in each word category, by an open lexicon or the user's LIWC dictionary."""

from collections import Counter
from pathlib import Path

from perception.opportunity.text import spoken_words
from perception.recordings.decoding import decode_text

MAX_BYTES = 20_000_000
STRONG_VALENCE = 1.0
FUNCTION_WORDS = {
    "first person": "i i'm i've i'd i'll me my mine myself",
    "we": "we we're we've us our ours",
    "other people": "he she they him her them his their",
    "negation": "no not never nothing nobody don't didn't can't won't isn't wasn't",
}


class WordCategories:
    def __init__(self, entries: dict[str, set[str]]) -> None:
        """An entry that ends in * matches any word that begins so."""
        self._entries = entries
        self.names = sorted(set().union(*entries.values()))

    @classmethod
    def open_lexicon(cls) -> "WordCategories":
        """VADER's clearly pleasant and unpleasant words, and a few classes of function words."""
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

        entries = {
            word: {"positive emotion" if valence > 0 else "negative emotion"}
            for word, valence in SentimentIntensityAnalyzer().lexicon.items()
            if abs(valence) >= STRONG_VALENCE and word.isalpha()
        }
        return cls(entries | {word: {name} for name, words in FUNCTION_WORDS.items() for word in words.split()})

    @classmethod
    def from_liwc(cls, path: Path) -> "WordCategories":
        """A .dic file: numbered categories between two lines of %, then each word with its numbers."""
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB for a dictionary")
        lines = [line.split() for line in decode_text(path.read_bytes(), str(path)).split("\n") if line.strip()]
        marks = [at for at, line in enumerate(lines) if line == ["%"]]
        if len(marks) < 2:
            raise ValueError(f"{path} is not a LIWC .dic file: its categories must stand between two lines of %")
        names = {line[0]: line[1] for line in lines[marks[0] + 1 : marks[1]] if len(line) > 1}
        # Phrases and conditional entries are left out.
        single = [line for line in lines[marks[1] + 1 :] if all(number in names for number in line[1:])]
        return cls({word.lower(): {names[number] for number in numbers} for word, *numbers in single})

    def shares(self, text: str) -> dict[str, float]:
        words, counts = spoken_words(text), Counter[str]()
        for word in words:
            keys = [word, *(f"{word[:length]}*" for length in range(len(word), 0, -1))]
            counts.update(next((self._entries[key] for key in keys if key in self._entries), ()))
        return {name: counts[name] / max(len(words), 1) for name in self.names}
