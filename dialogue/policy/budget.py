"""An interview's time: how much has gone, and how long the rest will take at this person's pace."""

import math

QUESTION_S, ITEM_S, CLOSING_S, SUMMARY_S = 30.0, 12.0, 15.0, 30.0
PRIOR_QUESTIONS = 2  # The weight of `QUESTION_S` in the pace.


class Budget:
    def __init__(self, minutes: float | None, has_summary: bool) -> None:
        self._left_s = 60 * minutes if minutes else math.inf
        self._ending_s = CLOSING_S + SUMMARY_S * has_summary
        self._questions, self._questions_s = 0, 0.0

    def spend(self, seconds: float, on_item: bool) -> None:
        self._left_s -= seconds
        self._questions_s += 0 if on_item else seconds

    def count_question(self) -> None:
        self._questions += 1

    @property
    def is_spent(self) -> bool:
        return self._left_s <= 0

    def allows(self, questions: int, items: int) -> bool:
        return self._needed_s(questions, items) <= self._left_s

    def minutes_to_go(self, questions: float, items: int) -> int:
        return max(1, round(min(self._needed_s(questions, items), self._left_s) / 60))

    def _needed_s(self, questions: float, items: int) -> float:
        pace_s = (PRIOR_QUESTIONS * QUESTION_S + self._questions_s) / (PRIOR_QUESTIONS + self._questions)
        return questions * pace_s + items * ITEM_S + self._ending_s
