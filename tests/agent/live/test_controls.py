"""Buttons, the operator's orders and a study's arms, on media time."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.interviewer import Choice
from agent.live.expression import lip_shapes
from dialogue.arms import CONDITIONS
from tests.agent.live.room import Room, Sound

FIRST, SECOND, THIRD = "How are you today?", "Tell me about the place where you grew up?", "Anything more?"
LOSS, SORRY, RISK = "I lost my job.", "I'm sorry to hear that.", "I want to kill myself."
ANSWER_S = 1.8


@pytest.fixture(scope="module")
def room(tmp_path_factory, protocol):
    topics = [protocol.topics[1].model_copy(update={"question": question}) for question in (FIRST, SECOND, THIRD)]
    short = protocol.model_copy(update={"opening": ("Hello.",), "topics": tuple(topics)})
    return lambda cues=None, **options: Room(tmp_path_factory.mktemp("room"), short, cues, **options)


def pause(room):
    room.controls.pauses = {"participant"}


def resume(room):
    room.controls.pauses = set()


def types(text):
    return lambda room: room.conversation.listener.push_text(text)


def test_a_pause_is_no_silence_and_the_question_is_asked_again_after_it(room):
    run = room().at(3, pause).at(100, resume).run(105)
    assert run.said == ["Hello.", FIRST, FIRST]


def test_a_pause_stops_the_voice_and_the_line_is_then_said_whole(room):
    run = room().at(0.9, pause).at(20, resume).run(25)
    (played,) = run.events("played", text=FIRST)
    assert (played["heard"], played["end_s"]) == (FIRST, pytest.approx(21.3, abs=0.3))


def test_empathy_waits_out_a_pause(room):
    run = room().at(3, types(LOSS)).at(3.05, pause).at(30, resume).run(40)
    assert run.events("played", text=SORRY)[0]["start_s"] > 29
    assert run.turns[0]["reply"]["heard"].startswith(SORRY)


@pytest.mark.parametrize("paused_s", [0.2, 1.0, 5.0])
def test_risk_told_just_before_a_pause_is_checked_during_it(room, paused_s):
    run = room(sounds=[Sound(paused_s - 0.1, RISK)]).at(paused_s, pause)
    run.at(15, lambda room: setattr(room, "alarmed", room.conversation.on_hold)).run(20)
    assert run.alarmed
    assert any(message["type"] == "resources" for message in run.shown)


@pytest.mark.parametrize("pressed_s", [0.8, 4.0])
@pytest.mark.parametrize(("button", "then"), [("skip", SECOND), ("repeat", FIRST)])
def test_a_button_works_during_the_question_and_after_it(room, pressed_s, button, then):
    run = room().at(pressed_s, lambda room: room.controls.press(button)).run(10)
    assert (run.said[-1], run.turns) == (then, [])
    assert len(run.events("move")) == 2


def test_skip_does_nothing_before_a_question_and_cannot_pass_over_risk(room):
    skip = lambda room: room.controls.press("skip")  # noqa: E731
    assert room().at(0.2, skip).run(5).said[-1] == FIRST
    run = room({FIRST: [Sound(ANSWER_S, RISK)]}).at(3, skip).run(10)
    assert run.turns[0]["action"] == "crisis"


def test_typing_is_no_silence(room):
    run = room()
    for time_s in range(3, 60, 3):
        run.at(time_s, lambda room: setattr(room.controls, "typing", True))
    assert run.run(60).said[-1] == FIRST


def test_the_operators_question_is_read_with_its_answer(room):
    line = "are you thinking of killing yourself"
    run = room({line: [Sound(3, "Yes.")]}).at(3, lambda room: room.controls.asides.append(line)).run(12)
    assert run.turns[0]["action"] == "crisis"
    assert run.events("played", by="operator")[0]["heard"] == line


def test_a_question_that_the_operator_sends_during_an_answer_comes_before_the_next_one(room):
    line = "Do you need a break?"
    cues = {FIRST: [Sound(ANSWER_S, "I take the bus to work on most days.")], line: [Sound(2.5, "No thanks.")]}
    run = room(cues).at(3, lambda room: room.controls.asides.append(line)).run(18)
    assert [said for said in run.said if "?" in said] == [FIRST, line, SECOND]
    assert run.turns[1]["question"] == line


def test_no_pause_cuts_the_crisis_script_short_or_undoes_a_goodbye(room, protocol):
    run = room().at(3, types(RISK)).at(5, types("I mean it")).at(6, pause).at(9, resume).run(60)
    assert set(protocol.crisis.script) <= {event["heard"] for event in run.events("played")}
    run = room().at(3, types("I want to stop")).at(5, types("goodbye now")).at(6, pause).at(9, resume).run(60)
    assert SECOND not in run.said
    assert run.how != "still going"


def test_words_that_come_while_the_wizard_thinks_do_not_wait(room):
    run = room().at(3, types(LOSS)).at(4, types(RISK))
    run.controls.wizard = run.controls.supervised = True
    assert run.run(6).events("played")[-1]["text"].startswith("Thank you for telling me. Your safety")


@pytest.mark.parametrize(
    ("choice", "reply", "source"),
    [
        (Choice("positive"), "I'm glad to hear that.", "generated"),
        (Choice("negative", "That is hard."), "That is hard.", "operator"),
        (None, SORRY, "generated"),
    ],
)
def test_the_wizards_choice_is_logged_beside_the_models_which_stands_if_none_comes(room, choice, reply, source):
    run = room().at(3, types(LOSS))
    run.controls.wizard = run.controls.supervised = True
    if choice:
        run.at(5, lambda room: room.controls.choose(1, choice))
    (turn,) = run.run(20).turns
    assert (turn["opportunity"]["label"], turn["reply"]["source"]) == ("negative", source)
    assert turn["reply"]["heard"].startswith(reply)
    assert (turn["operator"] or {}).get("choice") == (choice and choice.label)


def test_the_crisis_script_never_waits_for_the_wizard(room):
    run = room().at(3, types(RISK))
    run.controls.wizard = run.controls.supervised = True
    assert not run.run(8).events("choice_awaited")
    assert run.turns[0]["action"] == "crisis"


ACTS = {
    "pause": pause,
    "resume": resume,
    "drop": lambda room: setattr(room.controls, "pauses", {"connection"}),
    "skip": lambda room: room.controls.press("skip"),
    "repeat": lambda room: room.controls.press("repeat"),
    "ask": lambda room: room.controls.asides.append("All well?"),
    "go on": lambda room: room.conversation.on_hold and setattr(room.controls, "go_on", "operator"),
    "wizard": lambda room: vars(room.controls).update(wizard=True, supervised=True),
    "choose": lambda room: room.controls.choose(None, Choice("negative")),
    "speak": lambda room: room.sounds.append(Sound(room.conversation.listener.machine.now_s, "I won a cup.")),
    **{text: types(text) for text in (LOSS, RISK, "Fine", "I want to stop")},
}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0.01, 3), st.sampled_from(list(ACTS))), max_size=12), st.sampled_from(CONDITIONS))
def test_in_any_order_no_words_are_lost_no_risk_is_missed_and_the_interview_ends(room, acts, condition):
    run, time_s = room(overrides={"interview.crisis_hold_s": 5, "interview.silence_s": 2}), 0.1
    run.condition = condition
    for gap_s, name in acts:
        run.at(time_s := time_s + gap_s, ACTS[name])
    assert run.at(time_s + 1, resume).run(400).how != "still going"
    typed = [turn for turn in run.turns if turn["typed"]]
    assert [turn["text"] for turn in typed] == [event["text"] for event in run.events("words", typed=True)]
    assert all(turn["action"] == "crisis" for turn in typed if turn["text"] == RISK)
    assert [turn["turn"] for turn in run.turns] == list(range(1, len(run.turns) + 1))
    assert not run.events("fault")


def arm(room, condition, text=LOSS, **overrides):
    run = room({FIRST: [Sound(ANSWER_S, text)]}, overrides=overrides, costs_s={"reflect": 1.2}).at(
        16, types("I won a cup.")
    )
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
