"""Judges by meaning whether a recorded interviewer's response shows empathy."""

from agent.models.loader import Models
from perception.opportunity.calibration import likelier_polarity
from perception.opportunity.detector import Trace
from perception.recordings.exchanges import EmpathyJudge


def empathy_judge(models: Models) -> EmpathyJudge:
    def judge(said: str, response: str) -> str | None:
        if not models.understanding.shows_empathy(said, response):
            return None
        # A reflection such as "so it all changed" has no polarity without the words that it answers.
        return likelier_polarity(models.detector.judge(None, f"{said} {response}", Trace()).probabilities)

    return judge
