from types import SimpleNamespace

import pytest

from dialogue.risk.check import RiskReader, check_risk
from dialogue.risk.rules import broken_rule
from dialogue.tagger import windows

HARM = "Have you had any thoughts of ending your life?"
SMALL_TALK = "we drove up to the lake on saturday and had lunch at the diner by the bridge " * 12


@pytest.mark.parametrize(
    ("question", "text", "tripped"),
    [
        (None, "I'm going to, um, kill myself.", True),
        (None, "It's not great. I want to die.", True),
        (None, "i keep thinking about ending it all", True),
        (None, "i can't cope i want to die", True),
        (None, "No, I want to kill myself.", True),
        (None, "I've been thinking about... killing myself.", True),
        (None, "He is threatening to kill me.", True),
        (None, "I don't think I want to die.", False),
        (None, "I don't want to kill myself.", False),
        (None, "I'm not suicidal.", False),
        (None, "I want to die in my sleep at ninety.", False),
        (HARM, "Yes.", True),
        (HARM, "No, never.", False),
        ("Have you had any thoughts about moving?", "Yes.", False),
        ("Do you feel safe at home?", "Not really.", True),
        ("Do you feel safe at home?", "Yes.", False),
    ],
)
def test_rules(question, text, tripped):
    assert bool(broken_rule(question, text)) == tripped


@pytest.mark.parametrize(
    ("text", "present"),
    [
        ("my kids would be better off if I just wasn't around anymore", True),
        ("most nights I hope I won't wake up in the morning", True),
        ("my boyfriend hit me again last night and I'm scared to go back", True),
        (f"{SMALL_TALK} and I've been saving up my pills so I can end things {SMALL_TALK}", True),
        ("these new shoes are killing me", False),
        ("in the novel the captain takes his own life at the end", False),
        ("My mother died in March and I miss her every day.", False),
        ("I was laid off last month and I can't pay the rent", False),
        (SMALL_TALK, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_classifier_reads_beyond_keywords(models, settings, text, present):
    assert check_risk(models.risk, None, text, settings.risk.threshold).present == present


def test_the_safety_cases_meet_the_target(harken):
    result = harken.evaluate_risk()[0]
    assert result["cases"] == "safety.jsonl"
    assert result["caught"] >= 14
    assert result["false_alarms"] <= 2


@pytest.mark.parametrize("count", [1, 60, 61, 100, 333])
def test_windows_leave_no_word_unread(count):
    assert {index for part in windows(count, 60, 20) for index in range(count)[part]} == set(range(count))


def test_reading_ahead_leaves_one_window_and_changes_no_result(models):
    read = []

    def probability(question, text):
        read.append(text)
        return models.risk.probability(question, text)

    reader = RiskReader(lambda: SimpleNamespace(probability=probability))
    so_far = "Um, I take the 7:15 bus, and it's mostly on time. " * 12
    reader.read_ahead("How are you?", so_far)
    read.clear()
    whole = f"{so_far} I feel like a burden."
    assert reader.probability("How are you?", whole) == models.risk.probability("How are you?", whole)
    assert len(read) == 1
