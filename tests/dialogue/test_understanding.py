"""What the shipped heads hear in a turn."""

import pytest

from agent.lab.data.examples import CASES
from tests.support import read_lines

OPTIONS = ("Not at all", "Several days", "More than half the days", "Nearly every day")
SLEEP = "How often have you been bothered by trouble falling or staying asleep, or sleeping too much?"
OPEN = "Do you get any help with looking after her?"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("What do you mean?", "explain"),
        ("Before I answer that, who sees this? Does it go to social services?", "privacy"),
        ("I think she's fallen. Hang on a minute.", "wait"),
        ("I want to withdraw. Please delete my data.", "withdraw"),
        ("The agency sends someone on Mondays, but I think I'd like to leave it there for today, love.", "stop"),
        ("I used to be her daughter and now I'm staff.", None),
    ],
)
def test_a_request_is_heard_by_its_meaning(models, text, wanted):
    assert models.understanding.meaning(OPEN, text).request == wanted


def test_the_shipped_requests_keep_their_figure(models):
    cases = read_lines(CASES / "requests.jsonl")
    right = [models.understanding.meaning(case["question"], case["text"]).request == case["request"] for case in cases]
    assert sum(right) >= 0.9 * len(cases)


@pytest.mark.parametrize(
    "text",
    [
        "Go back.",
        "Hold on, no, alter the one before, make it several days.",
        "No! I never gave you an answer to the last one. Go back.",
    ],
)
def test_a_correction_is_not_an_answer_to_the_next_item(models, text):
    meaning = models.understanding.meaning(SLEEP, text)
    assert (meaning.request, meaning.also_answers) == ("correction", False)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Three or four nights out of the fortnight.", 1),
        ("A couple of nights a week, I suppose.", 1),
        ("It's pretty much every night.", 3),
        ("No, I sleep like a log.", 0),
        ("Ask my wife, she'd know.", None),
    ],
)
def test_a_free_answer_gets_its_option_or_none(models, text, wanted):
    assert models.understanding.option(SLEEP, OPTIONS, text) == wanted
