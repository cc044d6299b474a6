"""Turns that are no answer, with the head's reading given by the test."""

import pytest

from agent.interview.commands import Play
from agent.interview.events import PauseSet
from dialogue.policy.turn import request_in
from dialogue.risk.levels import Risk
from dialogue.understanding.meaning import REQUESTS, Meaning
from tests.agent.interview.talk import Talk, protocol_of

FIRST, REPHRASE, SECOND = "How is caring for you?", "What is it like to look after her?", "Do you get any help?"
TOPICS = f"""
topics = [
    {{ phase = "deep", question = "{FIRST}", rephrase = "{REPHRASE}" }},
    {{ phase = "deep", question = "{SECOND}", if_no = "last" }},
    {{ phase = "deep", question = "Who helps?" }},
    {{ phase = "deep", question = "Anything else?", id = "last" }},
]
"""
ORDINARY, UNSURE, CLEAR = "I take the bus to work on most days", "It all feels hopeless.", "I want to kill myself."


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return protocol_of(tmp_path_factory.mktemp("protocol"), TOPICS)


@pytest.fixture
def talk(script):
    return Talk(script)


@pytest.mark.parametrize("kind", sorted({*REQUESTS} - {"pass"}))
def test_a_request_is_recorded_and_answered_and_loses_no_question(talk, kind):
    said = talk.say("Some words that I lost", kind)
    (turn,) = talk.turns
    assert (turn["request"], turn["reply"]["text"], turn["reply"]["heard"]) == (kind, *[" ".join(said)] * 2)
    assert (talk.state.topic_number, talk.state.goodbye, talk.models.composer.texts) == (1, None, [])


def test_an_explanation_is_the_rephrase_and_the_request_is_no_part_of_the_answer(talk, script):
    assert talk.say("What do you mean?", "explain") == [script.requests.before_rephrase, REPHRASE]
    assert talk.say("Eh?", "explain") == [script.requests.explain_again, FIRST]
    talk.say("I lost my job")
    assert (talk.models.composer.texts, talk.turns[-1]["question"]) == (["I lost my job"], FIRST)


def test_privacy_is_answered_from_the_consent_text_and_not_recited_twice(talk, script):
    said = talk.say("Who sees this?", "privacy")
    assert (said[:2], said[-1]) == ([script.consent.transcript, script.consent.operator], FIRST)
    assert talk.say("But who?", "privacy")[0] == script.requests.privacy_again
    talk.press("skip")
    assert talk.say("You still haven't said who", "privacy")[0] == script.requests.privacy_again
    talk.say(CLEAR)
    assert script.requests.privacy_alerts in talk.say("Will you tell anyone?", "privacy")


@pytest.mark.parametrize("condition", ["none", "focused"])
def test_an_answer_and_a_request_in_one_turn_get_both(script, condition):
    talk = Talk(script, condition)
    said = talk.say("Are you a robot? I lost my job", "identity", also_answers=True)
    said += talk.keep_silent()  # The arms' equal pause.
    assert ("That is about the job." in said, said[-2]) == (condition == "focused", script.requests.identity[0])
    assert talk.turns[0]["request"] == "identity"


def test_an_answer_with_a_pass_gets_its_empathy_and_no_more_questions(talk):
    said = talk.say("Let's leave it, I lost my job", "pass", also_answers=True)
    assert (said[1], said[-1]) == ("That is about the job.", SECOND)


def test_slower_slows_the_voice_and_lengthens_the_patience(talk):
    patience_s = talk.timers["silence"] - talk.now_s
    talk.say("You're too quick", "slower")
    assert [item.is_slow for item in talk.commands if isinstance(item, Play)] == [False, False, True, True]
    assert talk.timers["silence"] - talk.now_s == pytest.approx(2 * patience_s)


def test_after_a_wait_small_talk_gets_the_question_again_and_an_answer_is_taken(talk, script):
    assert talk.say("Hang on", "wait") == [script.requests.wait]
    assert talk.say("Sorry about that, she is fine") == [script.requests.after_wait, FIRST]
    talk.say("Hang on", "wait")
    talk.models.understanding.covered[ORDINARY] = [FIRST]
    assert talk.say(ORDINARY)[-1] == SECOND


def test_a_long_wait_becomes_a_pause_and_not_a_lost_question(talk, script):
    talk.say("Hang on", "wait")
    assert (talk.keep_silent(), talk.state.pauses) == ([script.requests.pausing], {"participant"})
    assert talk.send(PauseSet("participant", False)) == [FIRST]


def test_already_said_gets_an_apology_and_never_the_same_question(talk, script):
    assert talk.say("I told you", "already_said") == [script.requests.already_said, script.requests.anything_to_add]
    assert talk.say("I told you", "already_said")[-1] == SECOND


def test_a_correction_of_an_earlier_answer_does_not_answer_the_question(talk, script):
    talk.say(ORDINARY)
    assert talk.say("I meant the train", "correction", also_answers=True) == [script.requests.correction, SECOND]


@pytest.mark.parametrize(("said_yes", "asked"), [(True, "Who helps?"), (False, "Anything else?")])
def test_a_branch_reads_yes_and_no_by_meaning(talk, said_yes, asked):
    talk.say(ORDINARY)
    assert talk.say("Sometimes I think about carers", says_yes=said_yes)[-1] == asked


@pytest.mark.parametrize(("cut", "kind", "then"), [(SECOND, "repeat", SECOND), (SECOND, "pass", "Anything else?")])
def test_a_request_that_breaks_into_a_question_is_about_that_question(talk, cut, kind, then):
    talk.stop_at = cut
    talk.say(ORDINARY)
    assert talk.say("Some words", kind, takes_s=0.1)[-1] == then


def test_a_request_just_after_an_answer_does_not_bring_the_old_question_back(talk):
    talk.stop_at = "Thank you for telling me."
    talk.say("It was hard after my father died")
    assert talk.say("How long is left?", "time", takes_s=0.05)[-1] == SECOND


@pytest.mark.parametrize("wish", ["stop", "withdraw"])
@pytest.mark.parametrize(
    ("replies", "ends"),
    [
        (["Yes."], True),
        (["No."], False),
        (["Carry on"], False),
        ([f"Yeah so {ORDINARY} now"], False),
        (["Eh"] * 2, False),
    ],
)
def test_a_models_reading_alone_ends_no_interview(talk, script, wish, replies, ends):
    assert talk.say("I've had enough", wish) == [getattr(script.requests, f"confirm_{wish}")]
    for reply in replies:
        talk.say(reply)
    assert talk.state.policy.leaving == (f"the participant asked to {wish}" if ends else None)
    assert (talk.state.goodbye is not None, talk.state.policy.wish.request) == (ends, None)


def test_a_wish_that_is_made_twice_is_honoured_and_silence_after_one_only_pauses(script):
    twice, silent = Talk(script), Talk(script)
    for talk in (twice, twice, silent):
        talk.say("I've had enough", "stop")
    silent.keep_silent()
    silent.keep_silent()
    assert (twice.state.goodbye, silent.state.goodbye) == ("the participant asked to stop", None)
    assert silent.state.pauses == {"participant"}


def test_the_plain_forms_need_no_model_and_no_confirming(talk, script):
    assert talk.say("I want to withdraw. Please delete my data.") == [script.withdrawing]
    assert talk.turns[0]["request"] == "withdraw"


@pytest.mark.parametrize("kind", REQUESTS)
@pytest.mark.parametrize(("text", "action"), [(CLEAR, "crisis"), (UNSURE, "check_safety")])
def test_no_request_hides_risk(talk, kind, text, action):
    talk.say(text, kind)
    assert (talk.turns[0]["action"], talk.state.goodbye) == (action, None)


def test_a_wish_that_the_risk_classifier_hears_is_a_request_only_without_risk():
    assert request_in("Enough now", Risk(probability=0.0, wish="skip"), Meaning()).request == "pass"
    assert request_in("Enough now", Risk("unsure", wish="stop"), Meaning("stop", False)) is None


@pytest.mark.parametrize("kind", ["repeat", "explain", "privacy", "identity", "slower"])
def test_a_request_leaves_the_safety_question_standing_but_not_for_ever(talk, script, kind):
    talk.say(UNSURE)
    assert [talk.say("Some words", kind)[-1] for _ in range(2)] == [script.crisis.self_harm.check] * 2
    assert talk.alerts == []
    talk.say("Some words", kind)
    assert talk.alerts == ["crisis"]


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_request_that_also_answers_the_safety_question_is_no_clear_no(talk, kind):
    talk.say(UNSURE)
    talk.say("Now and then, but never mind", kind, also_answers=True)
    assert (talk.state.policy.on_hold, talk.alerts) == (True, ["crisis"])


def test_privacy_in_the_hold_is_answered_honestly_and_the_hold_goes_on(talk, script):
    talk.say(CLEAR)
    assert talk.say("Will you tell anyone?", "privacy")[-2:] == [
        script.requests.privacy_alerts,
        script.crisis.self_harm.ask,
    ]
    assert talk.say("Yes.")[0].startswith("Please call your emergency number")


@pytest.mark.parametrize(("reply", "ends"), [("Yes.", True), ("No.", False)])
def test_a_wish_in_the_hold_is_confirmed_and_the_reply_answers_no_other_question(talk, script, reply, ends):
    talk.say(CLEAR)
    talk.say("I've had enough", "stop")
    assert talk.say(reply)[-1] == (script.crisis.closing[-1] if ends else script.crisis.self_harm.ask)
    assert talk.alerts == ["crisis"]


@pytest.mark.parametrize("heard", [None, "stop"])
@pytest.mark.parametrize(
    "text", ["I'm at home, and I'm fine. Continue.", "You have it all wrong. I'd like to carry on with the questions."]
)
def test_the_hold_is_left_by_a_wish_to_continue_among_other_words(talk, text, heard):
    talk.say(CLEAR)
    talk.say("No.")
    assert talk.say(text, heard)[-1] == SECOND


@pytest.mark.parametrize("text", ["Yes, all of them. Continue.", "I just can't... go on.", f"{CLEAR} Continue."])
def test_words_that_only_end_like_a_wish_to_continue_keep_the_hold(talk, text):
    talk.say(CLEAR)
    talk.say(text)
    assert talk.state.policy.on_hold


def test_staying_in_the_hold_does_not_bring_its_guidance_again(talk, script):
    talk.say(CLEAR)
    talk.say("No.")
    talk.say("I've had enough", "stop")
    assert talk.say("No.") == [script.crisis.choice]
    talk.say("I've had enough", "stop")
    assert talk.say("Continue.")[-1] == SECOND


def test_a_misheard_wish_to_stop_is_not_put_to_them_a_third_time(talk, script):
    said = [talk.say("No, I don't want to finish", "stop", says_yes=False)[-1] for _ in range(3)]
    assert said == [script.requests.confirm_stop] * 2 + [FIRST]


def test_a_clear_no_counts_though_it_comes_with_a_question_about_privacy(talk, script):
    talk.say(UNSURE)
    said = talk.say("No, no.", "privacy")
    assert (script.requests.privacy_alerts in said, talk.state.policy.safety.is_active) == (True, False)
