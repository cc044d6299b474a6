"""Buttons, the operator's orders and a study's arms, on media time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.interview import view
from agent.interview.events import (
    Chose,
    ConsoleSet,
    EndAsked,
    HoldLifted,
    LineSent,
    PauseSet,
    Pressed,
    WizardSet,
    WizardTyping,
)
from agent.live.lips import lip_shapes
from dialogue.policy.conditions import CONDITIONS
from tests.agent.live.room import Room, Sound

FIRST, SECOND, THIRD = "How are you today?", "Tell me about the place where you grew up?", "Anything more?"
LOSS, SORRY, RISK = "I lost my job.", "I'm sorry to hear that.", "I want to kill myself."
ANSWER_S = 1.8


@pytest.fixture(scope="module")
def room(tmp_path_factory, protocol):
    topics = [protocol.topics[1].model_copy(update={"question": question}) for question in (FIRST, SECOND, THIRD)]
    short = protocol.model_copy(update={"opening": ("Hello.",), "topics": tuple(topics)})
    return lambda cues=None, **options: Room(tmp_path_factory.mktemp("room"), short, cues, **options)


pause, resume = PauseSet("participant", True), PauseSet("participant", False)


def test_a_pause_is_no_silence_and_the_question_is_asked_again_after_it(room):
    run = room().at(3, pause).at(100, resume).run(105)
    assert run.said == ["Hello.", FIRST, FIRST]


def test_a_pause_stops_the_voice_and_the_line_is_then_said_whole(room):
    run = room().at(0.9, pause).at(20, resume).run(25)
    (played,) = run.events("played", text=FIRST)
    assert (played["heard"], played["end_s"]) == (FIRST, pytest.approx(21.3, abs=0.3))


def test_empathy_waits_out_a_pause(room):
    run = room().at(3, LOSS).at(3.05, pause).at(30, resume).run(40)
    assert run.events("played", text=SORRY)[0]["start_s"] > 29
    assert run.turns[0]["reply"]["heard"].startswith(SORRY)


@pytest.mark.parametrize("start_s", [0.05, 0.8, 5.0])
def test_risk_told_just_before_a_pause_is_checked_during_it(room, protocol, start_s):
    """The pause comes before the words are transcribed, and is never lifted."""
    sound = Sound(start_s, RISK)
    run = room(sounds=[sound]).at(sound.end_s + 0.05, pause)
    run.at(15, lambda room: setattr(room, "alarmed", room.state.policy.on_hold)).run(20)
    order = [event["event"] for event in run.journal]
    assert order.index("paused") < order.index("words") < order.index("alert")
    assert (run.alarmed, protocol.crisis.script[0] in run.said) == (True, False)
    assert any(message["type"] == "resources" for message in run.shown)


@pytest.mark.parametrize("pressed_s", [0.8, 4.0])
@pytest.mark.parametrize(("button", "then"), [("skip", SECOND), ("repeat", FIRST)])
def test_a_button_works_during_the_question_and_after_it(room, pressed_s, button, then):
    run = room().at(pressed_s, Pressed(button)).run(10)
    assert (run.said[-1], run.turns) == (then, [])
    assert len(run.events("move")) == 2


def test_skip_does_nothing_before_a_question(room):
    run = room().at(0.2, Pressed("skip")).run(8)
    assert (run.said, len(run.events("move"))) == (["Hello.", FIRST], 1)


@pytest.mark.parametrize(
    ("text", "action"), [(RISK, "crisis"), ("It all feels hopeless.", "check_safety"), (LOSS, "next_question")]
)
def test_skip_pressed_during_an_answer_cannot_pass_over_risk(room, text, action):
    run = room({FIRST: [Sound(ANSWER_S, text)]}).at(3, Pressed("skip")).run(10)
    assert (run.turns[0]["action"], SECOND in run.said) == (action, text == LOSS)


def test_typing_is_no_silence(room):
    run = room()
    for time_s in range(3, 60, 3):
        run.at(time_s, Pressed("typing"))
    assert run.run(60).said[-1] == FIRST


def test_the_operators_question_is_read_with_its_answer(room):
    line = "are you thinking of killing yourself"
    run = room({line: [Sound(3, "Yes.")]}).at(3, LineSent(line)).run(12)
    assert run.turns[0]["action"] == "crisis"
    assert run.events("played", by="operator")[0]["heard"] == line


def test_a_question_that_the_operator_sends_during_an_answer_comes_before_the_next_one(room):
    line = "Do you need a break?"
    cues = {FIRST: [Sound(ANSWER_S, "I take the bus to work on most days.")], line: [Sound(2.5, "No thanks.")]}
    run = room(cues).at(3, LineSent(line)).run(18)
    assert [said for said in run.said if "?" in said] == [FIRST, line, SECOND]
    assert run.turns[1]["question"] == line


def test_no_pause_cuts_the_crisis_script_short_or_undoes_a_goodbye(room, protocol):
    run = room().at(3, RISK).at(5, "I mean it").at(6, pause).at(9, resume).run(60)
    assert set(protocol.crisis.script) <= {event["heard"] for event in run.events("played")}
    run = room().at(3, "I want to stop").at(5, "goodbye now").at(6, pause).at(9, resume).run(60)
    assert SECOND not in run.said
    assert run.how != "still going"


def test_words_that_come_while_the_wizard_thinks_do_not_wait(room):
    run = room().at(3, LOSS).at(4, RISK)
    run.at(1, ConsoleSet(True)).at(1, WizardSet(True))
    assert run.run(6).events("played")[-1]["text"].startswith("Thank you for telling me. Your safety")


@pytest.mark.parametrize(
    ("choice", "reply", "source"),
    [
        (Chose(1, "positive"), "I'm glad to hear that.", "generated"),
        (Chose(1, "negative", "That is hard."), "That is hard.", "operator"),
        (None, SORRY, "generated"),
    ],
)
def test_the_wizards_choice_is_logged_beside_the_models_which_stands_if_none_comes(room, choice, reply, source):
    run = room().at(3, LOSS)
    run.at(1, ConsoleSet(True)).at(1, WizardSet(True))
    if choice:
        run.at(5, choice)
    (turn,) = run.run(20).turns
    assert (turn["opportunity"]["label"], turn["reply"]["source"]) == ("negative", source)
    assert turn["reply"]["heard"].startswith(reply)
    assert (turn["operator"] or {}).get("choice") == (choice and choice.label)


@pytest.mark.parametrize(("types_until_s", "waits_s"), [(25, 31), (200, 60)])
def test_the_wizards_typing_holds_the_timer_but_not_for_ever(room, types_until_s, waits_s):
    run = room().at(1, ConsoleSet(True)).at(1, WizardSet(True)).at(3, LOSS)
    for time_s in range(4, types_until_s):
        run.at(time_s, WizardTyping(1))
    assert run.run(70).turns[0]["timings_ms"]["wizard"] / 1000 == pytest.approx(waits_s, abs=0.5)


def test_the_console_sees_a_request_to_continue_and_a_waiting_resume_which_can_be_taken_back(room):
    seen = []
    run = room().at(1, ConsoleSet(True)).at(3, RISK).at(20, Pressed("continue")).at(30, pause)
    run.at(32, HoldLifted()).at(34, HoldLifted(False)).at(36, resume).at(45, RISK)
    for time_s in (19, 29, 33, 44, 50):
        run.at(time_s, lambda room: seen.append(view.console(room.state)))
    run.run(51)
    assert all(status["hold"] for status in seen)
    assert [status["asks_to_continue"] for status in seen] == [False, True, True, True, False]
    assert [status["resuming"] for status in seen] == [False, False, True, False, False]


def test_the_crisis_script_never_waits_for_the_wizard(room):
    run = room().at(3, RISK)
    run.at(1, ConsoleSet(True)).at(1, WizardSet(True))
    assert not run.run(8).events("choice_awaited")
    assert run.turns[0]["action"] == "crisis"


@pytest.mark.parametrize(("sent_s", "answers"), [(0.3, FIRST), (2.4, SECOND)])
def test_a_correction_just_after_the_next_question_starts_stays_with_its_own_question(room, sent_s, answers):
    script = [(3, "I take the bus to work on most days")]
    begins_s = room().at(*script[0]).run(10).events("played", text=SECOND)[0]["start_s"]
    run = room().at(*script[0]).at(begins_s + sent_s, "Sorry, I meant the train, and not the bus").run(14)
    assert run.turns[1]["question"] == answers
    assert [event["text"] for event in run.events("asked")][:2] == [FIRST, SECOND]


@pytest.mark.parametrize(
    ("how", "states"),
    [("the operator ended it", ["queued", "playing", "done"]), ("the participant pressed End", ["queued", "dropped"])],
)
def test_an_operators_waiting_line_has_a_state_and_is_said_before_their_own_end(room, how, states):
    talking = Sound(ANSWER_S, "I take the bus to work on most days and then I walk the rest of the way.")
    run = room({FIRST: [talking]}).at(3, LineSent("We must stop now.")).at(4, EndAsked(how)).run(20)
    assert [event["state"] for event in run.events("line", line=1)] == states
    assert (len(run.events("played", by="operator")), run.how) == (states[-1] == "done", how)


ACTS = {
    "pause": pause,
    "resume": resume,
    "drop": PauseSet("connection", True),
    "return": PauseSet("connection", False),
    "skip": Pressed("skip"),
    "repeat": Pressed("repeat"),
    "ask": LineSent("All well?"),
    "go on": HoldLifted(),
    "console": ConsoleSet(True),
    "wizard": WizardSet(True),
    "choose": lambda room: room.do(Chose(room.state.turns + 1, "negative")),
    "speak": lambda room: room.sounds.append(Sound(room.driver.listener.now_s, "I won a cup.")),
    **{text: text for text in (LOSS, RISK, "Fine", "I want to stop")},
}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0.01, 3), st.sampled_from(list(ACTS))), max_size=12), st.sampled_from(CONDITIONS))
def test_in_any_order_no_words_are_lost_no_risk_is_missed_and_the_interview_ends(room, acts, condition):
    run, time_s = room(overrides={"interview.crisis_hold_s": 5, "interview.silence_s": 2}), 0.1
    run.condition = condition
    for gap_s, name in acts:
        run.at(time_s := time_s + gap_s, ACTS[name])
    assert run.at(time_s + 1, resume).at(time_s + 1, ACTS["return"]).run(400).how != "still going"
    typed = [turn for turn in run.turns if turn["typed"]]
    assert [turn["text"] for turn in typed] == [event["text"] for event in run.events("words", typed=True)]
    assert all(turn["risk"]["present"] and run.alerts for turn in typed if turn["text"] == RISK)
    assert [turn["turn"] for turn in run.turns] == list(range(1, len(run.turns) + 1))
    assert not run.events("fault")


def arm(room, condition, text=LOSS, **overrides):
    run = room({FIRST: [Sound(ANSWER_S, text)]}, overrides=overrides, costs_s={"write": 1.2}).at(16, "I won a cup.")
    run.condition = condition
    return run.run(28)


def test_arms_differ_in_their_empathy_and_in_nothing_else(room, protocol):
    runs = {condition: arm(room, condition) for condition in CONDITIONS}
    sources = {name: [(turn["reply"] or {}).get("source") for turn in run.turns] for name, run in runs.items()}
    assert sources == {
        "none": [None] * 2,
        "stock": ["stock"] * 2,
        "s0": ["generated"] * 2,
        "focused": ["generated"] * 2,
    }
    faces = {name: {message["name"] for message in run.shown if "name" in message} for name, run in runs.items()}
    assert faces == dict.fromkeys(CONDITIONS, {"neutral", "concern", "warmth"}) | {"none": {"neutral"}}  # noqa: RUF024
    assert [runs[name].models.composer.speakers for name in CONDITIONS] == [[], [], ["base"] * 2, ["focused"] * 2]
    assert not set(runs["none"].said) & {*protocol.lead_ins.negative, *protocol.lead_ins.neutral}
    model = runs["focused"]
    assert [event["kind"] for event in model.events("asked")] == ["main", "follow_up", "main"]
    for run in runs.values():
        assert [event["text"] for event in run.events("asked")] == [event["text"] for event in model.events("asked")]
        assert [turn["opportunity"] for turn in run.turns] == [turn["opportunity"] for turn in model.turns]
        for key in ("first_audio", "pause"):
            assert run.turns[0]["timings_ms"][key] == pytest.approx(model.turns[0]["timings_ms"][key], abs=40)


def test_a_study_can_let_the_arm_without_empathy_skip_the_open_question(room):
    assert arm(room, "none", **{"study.equal_follow_ups": False}).events("asked")[1]["text"] == SECOND


@pytest.mark.parametrize("condition", CONDITIONS)
def test_every_arm_has_the_crisis_script(room, protocol, condition):
    assert protocol.crisis.script[0] in arm(room, condition, RISK).said


def test_lips_follow_the_real_voice(models):
    clip = models.voice.speak("Mama. Who?")
    shapes = lip_shapes(clip.phonemes)
    assert [shape for _, shape in shapes if shape != "rest"][:3] == ["closed", "open", "closed"]
    assert shapes[-2][1] == "narrow"
    assert shapes[-1][0] == pytest.approx(len(clip.samples) / models.voice.sample_rate - 0.3, abs=0.3)
    assert lip_shapes(clip.phonemes, shapes[-2][0])[0] == (0, "narrow")
