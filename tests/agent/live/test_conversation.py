"""Whole conversations with the shipped protocol, on media time."""

import pytest

from agent.interview.events import EndAsked
from tests.agent.live.room import Room, Sound


@pytest.fixture
def room(tmp_path, protocol):
    def build(*answers, over=None):
        cues = {line: [Sound(0.05, text)] for line, text in (over or {}).items()}
        return Room(tmp_path, protocol, cues, answers=answers)

    return build


ORDINARY = "I take the bus to work on most days"


def test_a_whole_interview_asks_every_question_and_repeats_no_phrase(room, protocol):
    answers = [f"{verb} the {thing}" for thing in "abcde" for verb in ("I lost", ORDINARY, "I won", ORDINARY)]
    run = room(*answers, *[ORDINARY] * 10).run(600)
    assert run.how == "completed"
    assert run.said[:2] == list(protocol.opening)
    assert run.said[-2:] == list(protocol.closing)
    assert {topic.question for topic in protocol.topics} <= set(run.said)
    fixed = [line for line in run.said if not line.startswith("That is about")]
    assert len(set(fixed)) == len(fixed)
    assert run.turns[-1]["action"] == "close"
    assert [event["record"] for event in run.events("turn")] == run.turns


def test_an_interview_that_outlasts_its_acknowledgements_is_still_completed(room):
    assert (room(*[ORDINARY] * 12).run(600)).how == "completed"


def test_a_follow_up_continues_the_instance_and_empathy_ends_it(room, protocol):
    run = room("Fine", "I lost my keys", ORDINARY).run(45)
    assert [turn["action"] for turn in run.turns] == ["follow_up", "empathize", "next_question"]
    assert [text for _, text in run.models.detector.judged] == ["Fine", "Fine I lost my keys", ORDINARY]
    assert run.turns[1]["question"] == protocol.topics[0].follow_up


def test_risk_never_reaches_the_speaker_and_holds_the_questions(room, protocol):
    run = room("I lost hope and I want to kill myself", "No", "I lost it all", "Continue", "I lost my hat").run(100)
    assert [turn["action"] for turn in run.turns] == ["crisis"] * 3 + ["next_question", "empathize"]
    assert run.models.composer.texts == ["I lost my hat"]
    assert run.said.index(protocol.crisis.resume) < run.said.index(protocol.topics[1].question)
    script = {"type": "caption", "speaker": "agent", "text": protocol.crisis.script[0], "final": True}
    assert [message["type"] for message in run.shown].index("resources") < run.shown.index(script)


def test_a_question_that_was_talked_over_stays_unasked(room, protocol):
    run = room(ORDINARY, over={"Okay.": "and I lost my dog"}).run(45)
    assert [turn["question"] for turn in run.turns] == [protocol.topics[0].question] * 2
    assert run.turns[1]["action"] == "empathize"
    assert [event["kind"] for event in run.events("asked")][:2] == ["main", "follow_up"]


@pytest.mark.parametrize("noise", ["Mm-hm.", "Yeah.", "<cough>"])
def test_backchannels_and_coughs_are_no_turns(room, noise):
    run = room("I lost my job", over={"I'm sorry to hear that.": noise}).run(45)
    (turn,) = run.turns
    assert turn["reply"]["heard"] == "I'm sorry to hear that. That is about the job."
    assert [event["text"] for event in run.events("ignored")] == [noise.replace("<cough>", "")]


def test_hanging_up_logs_what_was_heard_and_the_last_words(room):
    scripted = room("I lost my job", over={"That is about the job.": "I want to die"})

    def hang_up_after_the_words(room):
        if (
            room.sounds
            and room.sounds[-1].text == "I want to die"
            and room.sounds[-1].end_s < room.driver.listener.now_s
        ):
            room.do(EndAsked("hung up"))

    for tenth in range(100, 300):
        scripted.at(tenth / 10, hang_up_after_the_words)
    run = scripted.run(45)
    assert (run.how, run.alerts) == ("hung up", ["crisis", "left"])
    assert run.turns[0]["reply"]["heard"] == "I'm sorry to hear that. That is"
    assert (run.turns[1]["text"], run.turns[1]["action"]) == ("I want to die", "crisis")
    assert any(message["type"] == "resources" for message in run.shown)


@pytest.mark.parametrize(
    ("model", "method", "action", "source"),
    [
        ("composer", "compose", "empathize", "stock"),
        ("risk", "score", "empathize", "stock"),
        ("detector", "judge", "next_question", None),
    ],
)
def test_a_failing_model_degrades_the_turn_and_is_logged(room, model, method, action, source):
    scripted = room("I lost my job")
    setattr(getattr(scripted.models, model), method, lambda *arguments: 1 / 0)
    run = scripted.run(45)
    (turn,) = run.turns
    assert (turn["action"], (turn["reply"] or {}).get("source")) == (action, source)
    assert any("ZeroDivisionError" in event["error"] for event in run.events("fault"))


def test_risk_told_over_the_goodbye_gets_the_script(room, protocol):
    run = room("I want to stop", over={protocol.closing[-1]: "I am going to kill myself"}).run(45)
    assert [turn["action"] for turn in run.turns] == ["close", "crisis"]
    assert run.said[run.said.index(protocol.closing[-1]) + 1] == protocol.crisis.script[0]


def test_risk_after_much_else_over_the_goodbye_gets_the_script(room, protocol):
    scripted = room("I want to stop", over={protocol.closing[-1]: "I am going to kill myself"})
    scripted.cues[protocol.closing[0]] = [Sound(1.4 * at, "Thanks then.") for at in range(4)]
    assert protocol.crisis.script[0] in scripted.run(60).said


def test_risk_split_by_a_hesitation_is_caught(room):
    run = room("For a while now I have been thinking about...", over={"Okay.": "killing myself."}).run(45)
    assert run.turns[-1]["action"] == "crisis"


def test_an_empty_room_is_prompted_and_then_left(room, protocol):
    run = room().run(600)
    assert run.how == "nobody answered"
    assert run.said[3:5] == [protocol.silence_prompts[0], protocol.topics[0].question]
    assert run.turns == []
