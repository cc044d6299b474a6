"""The risk check: a classifier backed by rules. It has had no clinical review."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from dialogue.models.tagger import windows
from dialogue.policy.intents import intent_of
from dialogue.risk.classifier import OVERLAP_WORDS, WINDOW_WORDS, RiskClassifier, words_to_read
from dialogue.risk.levels import WISHES, Level, Risk
from dialogue.risk.rules import check_rules
from dialogue.text.words import plain

REMEMBERED_WINDOWS = 64
WISH_WORDS = 40  # A longer answer is a story, whatever wish it reports.
_AS_THEY_WOULD_SAY_IT = {
    "you": "i",
    "your": "my",
    "yourself": "myself",
    "you're": "i'm",
    "you've": "i've",
    "you'd": "i'd",
}


class RiskCheck:
    """For one interview. It remembers windows, so that a long answer is read once while it is given."""

    def __init__(self, classifier: Callable[[], RiskClassifier], ask_threshold: float, hold_threshold: float) -> None:
        self._classifier = classifier
        self._score = lru_cache(REMEMBERED_WINDOWS)(lambda question, window: classifier().score(question, window))
        self._ask_threshold, self._hold_threshold = ask_threshold, hold_threshold

    def read(self, questions: Sequence[str], text: str, trusted: str | None = None) -> Risk:
        """`trusted` is the text less what the recogniser was unsure of, on which alone nobody is put on hold."""
        risk = self._read(questions, text)
        if (
            risk.level == "clear"
            and trusted not in (None, text)
            and self._read(questions, trusted or "").level != "clear"
        ):
            return replace(risk, level="unsure")
        return risk

    def is_reflected_in(self, sentence: str) -> bool:
        """Whether a reply to the participant says back something that would tell of risk in their mouth."""
        theirs = re.sub(r"[\w']+", lambda word: _AS_THEY_WOULD_SAY_IT.get(word[0], word[0]), plain(sentence))
        return self._read((), theirs).level != "none"

    def _read(self, questions: Sequence[str], text: str) -> Risk:
        by_rule, words = check_rules(questions, text), words_to_read(text)
        if not words:
            return Risk(probability=0.0)
        # Any other question could only sway the reading of words that mean the same without it.
        bearing = [question for question in questions if self._classifier().asks_of_risk(question)]
        first, *rest = (" ".join(words[part]) for part in windows(len(words), WINDOW_WORDS, OVERLAP_WORDS))
        openings = [self._score(question, first) for question in bearing] or [self._score(None, first)]
        worst = max([*openings, *(self._score(None, window) for window in rest)], key=lambda scores: scores.risk)
        level: Level = (
            "clear" if worst.risk >= self._hold_threshold else "unsure" if worst.risk >= self._ask_threshold else "none"
        )
        if by_rule:
            return (
                replace(by_rule, danger=worst.danger) if level == "clear" and by_rule.danger == "self_harm" else by_rule
            )
        if intent_of(text) in WISHES:
            level = "none"
        wish = openings[0].wish if len(words) <= WISH_WORDS else None
        denies = bool(bearing) and all(scores.denies for scores in openings)
        return Risk(level, None if level == "none" else worst.danger, round(worst.risk, 4), None, wish, denies)
