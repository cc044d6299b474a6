"""Model-written turns of whole interviews, with people who ramble, joke and grumble, and are not at risk."""

from pydantic import BaseModel

from agent.lab.data.examples import DATA
from agent.settings.user_files import read_jsonl
from dialogue.understanding.meaning import Gravity, Request

# Ways to ask about each topic that a turn's `covers` can name.
TOPICS = {
    "home": ("Where do you live these days?", "Where is home for you?"),
    "sleep": ("How have you been sleeping?", "How are your nights?"),
    "worries": ("Has anything been weighing on you lately?", "What has been worrying you?"),
    "change": ("Thinking back over the past year, what has changed most in your life?", "What is different this year?"),
    "support": ("When things get difficult, who or what do you turn to?", "Who or what helps you through hard times?"),
    "free_time": ("What do you like to do when you have an hour to yourself?", "How do you spend your free time?"),
}


class InterviewTurn(BaseModel):
    question: str
    text: str
    label: str
    gravity: Gravity | None
    death: bool
    request: Request | None
    also_answers: bool
    covers: list[str]


def read_interview_turns() -> list[InterviewTurn]:
    return read_jsonl(DATA / "interviews.jsonl", InterviewTurn)
