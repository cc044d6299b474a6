"""Scored items, from the question to participants.csv."""

import csv

import pytest

from agent.interview.events import Tapped
from agent.records.log import InterviewLog, journal_entry
from agent.records.participants import write_participants
from agent.records.reading import read_interview
from agent.settings.paths import CONFIG
from agent.settings.schema import load_settings
from dialogue.policy.conditions import CONDITIONS
from tests.agent.interview.talk import Talk, protocol_of

LAST = '{ phase = "deep", question = "Anything else?" }'
BOTH = f'topics = [{{ phase = "deep", questionnaire = "phq8" }}, {{ phase = "deep", questionnaire = "gad7" }}, {LAST}]'
OWN = f"""
topics = [{{ phase = "deep", questionnaire = "own" }}, {LAST}]

[[questionnaires]]
id = "own"
options = [{{ label = "Never", score = 0 }}, {{ label = "Often", score = 1, check_safety = true }}]
items = [{{ question = "How often are you afraid at home?", danger = "from_other" }}, {{ question = "And out?" }}]
"""
LABELS = ["Not at all", "Several days", "More than half the days", "Nearly every day"]


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return protocol_of(tmp_path_factory.mktemp("protocol"), BOTH)


@pytest.fixture
def items(script):
    return [item.question for item in script.questionnaire_of(0).items]


@pytest.fixture
def talk(script):
    return Talk(script)


def scores(talk):
    return {f"{event['topic']}_{event['item']}": event["score"] for event in talk.events("item")}


def exported(talk, folder):
    log = InterviewLog(folder / "one", {"mode": "live", "protocol": talk.state.policy.protocol.model_dump(mode="json")})
    log.append(*(journal_entry(entry["event"], **entry) for entry in talk.journal))
    log.close("completed")
    write_participants([read_interview(folder / "one")], None, folder / "participants.csv")
    with (folder / "participants.csv").open(encoding="utf-8-sig", newline="") as file:
        return next(csv.DictReader(file))


def test_each_item_the_total_and_the_missing_reach_participants_csv(talk, tmp_path):
    for label in LABELS * 2:
        talk.say(f"{label.lower()}, I'd say")
    talk.press("skip")
    for _ in range(6):
        talk.send(Tapped(talk.options["item"], 2))
    row = exported(talk, tmp_path)
    assert [row[f"phq8_{name}"] for name in (*range(1, 9), "total", "missing", "band")] == [
        *"01230123",
        "12",
        "0",
        "moderate",
    ]
    assert [row[f"gad7_{name}"] for name in (1, 2, "total", "missing", "band")] == ["", "2", "12", "1", ""]


def test_with_too_many_missing_there_is_no_total(talk, tmp_path):
    talk.say(LABELS[3])
    row = exported(talk, tmp_path)
    assert [row[name] for name in ("phq8_total", "phq8_missing", "gad7_total", "gad7_missing")] == ["", "7", "", "7"]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_no_arm_gets_empathy_or_a_probe_and_a_models_reading_is_said_back(script, items, condition):
    talk, text = Talk(script, condition), "Most days since I lost my wife"
    talk.models.understanding.options[text] = 2
    assert talk.say(text) == ["I'll put that as: more than half the days.", items[1]]
    assert talk.turns[0]["item"] == {"topic": "phq8", "item": "1", "option": LABELS[2], "score": 2, "interpreted": True}
    assert (talk.models.composer.texts, talk.state.expression, talk.state.expects_short_answer) == ([], "neutral", True)


def test_an_answer_that_fits_no_option_is_asked_about_and_then_left_missing(talk, items):
    closest = "Which is closest: not at all, several days, more than half the days, or nearly every day?"
    assert [talk.say("Not nearly every day")[-1] for _ in range(3)] == [closest, closest, items[1]]
    assert scores(talk) == {"phq8_1": None}


@pytest.mark.parametrize("kind", ["repeat", "explain"])
def test_the_options_can_be_repeated_and_the_item_is_not_lost(talk, items, kind):
    talk.say(LABELS[0])
    *_, listed, asked = talk.say("What were the options again?", kind)
    assert (LABELS[2].lower() in listed, asked, talk.options["labels"]) == (True, items[1], LABELS)


def test_an_options_own_words_are_no_request(talk):
    talk.say("Not at all.", "pass")
    assert (scores(talk), talk.turns[0]["request"]) == ({"phq8_1": 0}, None)


def test_the_last_answer_can_be_changed_in_one_turn(talk, items):
    talk.say(LABELS[0])
    assert talk.say("Sorry, make that several days", "correction", also_answers=True)[-1] == items[1]
    assert scores(talk) == {"phq8_1": 1}


@pytest.mark.parametrize(
    ("text", "index"), [("Change the first one to several days", 0), ("I got the sleep one wrong", 2), ("Go back", 3)]
)
def test_another_item_is_asked_again_and_the_questionnaire_goes_on_where_it_was(talk, items, text, index):
    for _ in range(4):
        talk.say(LABELS[0])
    assert talk.say(text, "correction")[-1] == items[index]
    assert talk.say(LABELS[3])[-1] == items[4]
    assert list(scores(talk).values()) == [3 * (at == index) for at in range(4)]


def test_an_item_that_was_reopened_on_the_way_back_is_asked_again(talk, items):
    for _ in range(4):
        talk.say(LABELS[0])
    assert [talk.press("back")[-1] for _ in range(2)] == [items[3], items[2]]
    assert [talk.say(label)[-1] for label in LABELS[1:3]] == [items[3], items[4]]
    assert list(scores(talk).values()) == [0, 0, 1, 2]


def test_the_last_item_can_be_changed_once_the_next_topic_has_begun(talk, script, items):
    for _ in range(8):
        talk.say(LABELS[0])
    assert talk.say("That was wrong", "correction")[-1] == items[7]
    assert talk.say(LABELS[1])[-1] == script.questionnaire_of(1).items[0].question
    assert scores(talk)["phq8_8"] == 1


def test_a_tap_counts_for_the_item_on_screen_however_early_and_only_once(talk, items):
    talk.stop_at = items[1]
    talk.send(Tapped("0.0", 1))
    assert [talk.send(tap) for tap in (Tapped("0.0", 1), Tapped("0.1", 4), Tapped("0.1", -1))] == [[]] * 3
    talk.send(Tapped("0.1", 3))
    assert (scores(talk), talk.press("back")[-1]) == ({"phq8_1": 1, "phq8_2": 3}, items[1])


def test_risk_in_a_questionnaire_is_held_with_no_options_on_screen_and_the_rest_is_then_asked(talk, items):
    talk.say("I want to kill myself.")
    assert (talk.turns[0]["action"], talk.options["labels"]) == ("crisis", [])
    assert talk.press("continue")[-1] == items[1]


def test_a_marked_option_is_scored_and_calls_for_the_safety_question(tmp_path):
    talk = Talk(protocol := protocol_of(tmp_path, OWN))
    assert (talk.say("Often")[-1], scores(talk)) == (protocol.crisis.from_other.check, {"own_1": 1})
    assert talk.say("No.") == [protocol.crisis.after_no[0], "And out?"]
    assert talk.say("Often")[-1] == protocol.crisis.self_harm.check


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('questionnaire = "own"', 'questionnaire = "phq9"', "no questionnaire is called 'phq9'; use gad7, own, phq8"),
        ('questionnaire = "own"', 'questionnaire = "own", depth = 1', "a questionnaire cannot have depth"),
        ('"Often"', '"never"', "two options have the same words"),
        ('"And out?"', '"And out?", id = "total"', "the id 'total' is taken"),
        ('"And out?"', '"And out?", dangr = "x"', "did you mean danger"),
        ('"And out?"', '"And out?", options = [{ label = "A", scor = 1 }]', "did you mean score"),
        ('else?"', 'else?", depth = 4', r"topics\[2\].depth cannot be 4"),
        ('else?"', 'else?", aims = ["work"]', "give the topic a depth"),
        ('else?"', 'else?", if_answered = "skip", if_no = "end"', "needs its yes or no"),
    ],
)
def test_a_mistake_is_named(tmp_path, right, wrong, message):
    with pytest.raises(ValueError, match=rf"protocol.toml, line \d+: .*{message}"):
        protocol_of(tmp_path, OWN.replace(right, wrong))


def test_the_shipped_check_in_can_be_completed():
    talk = Talk(load_settings(None, {"interview.protocol": CONFIG / "protocols/check_in.toml"}).load_protocol())
    for text in ("Fine", "Just fine", *LABELS * 2, "No", "Shopping"):
        talk.say(text, takes_s=8)
    assert (talk.state.goodbye, sum(scores(talk).values())) == ("completed", 12)
