"""What the recogniser made of one stretch of speech."""

from typing import NamedTuple


class Transcript(NamedTuple):
    text: str = ""
    is_doubtful: bool = False  # As a whole.
    doubtful_words: tuple[str, ...] = ()  # In a stretch that is otherwise trusted.
    language: str | None = None  # Its code, if it is not English.
    english: str = ""  # Then also a translation, which may be invented.

    @property
    def all_doubtful_words(self) -> tuple[str, ...]:
        return tuple(self.text.split()) if self.is_doubtful else self.doubtful_words
