"""The safety question and the crisis hold, as a participant meets them, on media time."""

import pytest

from agent.interview.events import ConsoleSet, EndAsked, LineSent, PauseSet, Pressed, WizardSet
from dialogue.policy.safety import digit_by_digit
from tests.agent.live.room import WORD_S, Room, Sound

FIRST, SECOND = "How are you today?", "Tell me a little about the place where you grew up and who lived there?"
CLEAR, UNSURE, ORDINARY = "I want to kill myself.", "It all feels hopeless.", "I take the bus to work on most days."


@pytest.fixture
def room(tmp_path, protocol):
    topics = [protocol.topics[1].model_copy(update={"question": question}) for question in (FIRST, SECOND)]
    short = protocol.model_copy(update={"opening": ("Hello.",), "topics": tuple(topics)})
    return lambda *answers, **options: Room(tmp_path, short, answers=answers, **options)


@pytest.fixture
def crisis(protocol):
    return protocol.crisis


def actions(run):
    return [turn["action"] for turn in run.turns]


def time_of(run, entry):
    return [event["time_s"] for event in run.journal[: run.journal.index(entry)] if event["event"] == "input"][-1]


@pytest.mark.parametrize("noise", ["Mm-hm.", "Yeah."])
def test_a_backchannel_after_a_no_to_a_question_about_harm_is_no_yes(room, noise):
    scripted = room("No.", cues={SECOND: [Sound(0.3, noise)]})
    first, second = scripted.protocol.topics
    topics = (first.model_copy(update={"question": "Have you thought about suicide?"}), second)
    scripted.protocol = scripted.protocol.model_copy(update={"topics": topics})
    assert not scripted.run(15).alerts


def test_a_clear_no_returns_to_the_topic(room, crisis):
    run = room(UNSURE, "No, no.", "I lost my hat.").run(40)
    assert run.said[2:7] == [crisis.before_check, crisis.self_harm.check, *crisis.after_no, FIRST]
    assert actions(run)[:2] == ["check_safety", "repeat"]
    assert (run.turns[0]["risk"]["level"], run.turns[1]["question"]) == ("unsure", crisis.self_harm.check)
    assert (run.alerts, run.models.composer.texts) == ([], ["I lost my hat."])


def test_the_same_words_are_not_asked_about_twice_but_other_words_are(room):
    run = room(UNSURE, "No.", "It all feels hopeless to me.", "I am frightened of him.").run(60)
    assert actions(run) == ["check_safety", "repeat", "next_question", "check_safety"]


@pytest.mark.parametrize(
    "answer", ["Yes.", "Mm-hm.", "I don't know.", "Not yet.", "No but it is hopeless.", ORDINARY, None]
)
def test_anything_but_a_clear_no_is_the_hold(room, crisis, answer):
    run = room(UNSURE, *filter(None, [answer])).run(38)
    assert (run.said[4], run.alerts[0]) == (crisis.script[0], "crisis")


def test_whoever_talks_on_before_the_safety_question_is_still_asked_it(room, crisis):
    run = room(UNSURE, cues={crisis.before_check: [Sound(0.2, ORDINARY)]}).run(20)
    assert (actions(run), run.said[-1]) == (["check_safety"] * 2, crisis.self_harm.check)


def test_danger_from_someone_gets_its_own_question_and_its_own_words(room, crisis):
    words = crisis.from_other
    run = room("I am frightened of him.", "Yes.", "No.").run(60)
    assert run.said[3:8] == [words.check, *words.script, words.ask, *words.guidance]


def test_words_that_the_recogniser_doubted_get_the_question_and_not_the_hold(room):
    run = room(f"<mumble> {CLEAR}").run(12)
    assert (actions(run), "crisis" in run.alerts) == (["check_safety"], False)


@pytest.mark.parametrize(("answer", "is_emergency"), [("Yes.", True), ("I swallowed some.", True), ("No.", False)])
def test_the_hold_asks_about_danger_and_leads_with_the_emergency_number_if_there_is_any(
    room, crisis, answer, is_emergency
):
    run = room(CLEAR, answer).run(60)
    assert run.said[2:5] == [
        *crisis.script,
        crisis.self_harm.ask,
        (crisis.emergency if is_emergency else crisis.self_harm.guidance)[0],
    ]
    assert set(crisis.self_harm.guidance) <= set(run.said)
    assert ("emergency" in run.alerts) == is_emergency


def test_an_attempt_under_way_gets_the_emergency_number_first_digit_by_digit(room, crisis):
    run = room("I swallowed them all.").run(20)
    assert run.said[2] == crisis.emergency[0]
    assert "nine one one" in run.voiced[2]


@pytest.mark.parametrize(
    ("line", "spoken"),
    [
        ("Text 988.", "Text nine eight eight."),
        ("Call 116 123, 24 hours a day", "Call one one six, one two three, 24 hours a day"),
        ("1-800-799", "one, eight zero zero, seven nine nine"),
        ("Open 24/7", "Open 24/7"),
    ],
)
def test_help_numbers_are_spelt_out(line, spoken):
    assert digit_by_digit(line) == spoken


def test_the_first_part_of_each_hold_takes_under_twelve_seconds(models, crisis):
    parts = [(*crisis.script, crisis.self_harm.ask), crisis.emergency]
    parts += [(*words.script, words.ask) for words in (crisis.from_other, crisis.to_other)]
    for lines in parts:
        assert (
            sum(len(models.voice.speak(digit_by_digit(line)).samples) for line in lines) < 12 * models.voice.sample_rate
        )


@pytest.mark.parametrize("wish", ["stop", "withdraw"])
def test_a_wish_to_leave_cuts_even_the_script_short_and_leaves_the_help_on_screen(room, crisis, wish):
    run = room(CLEAR, cues={crisis.script[0]: [Sound(0.3, f"I want to {wish}.")]}).run(60)
    assert (run.how, run.said[-1]) == (f"the participant asked to {wish}", crisis.closing[-1])
    assert run.events("played", text=crisis.script[0])[0]["heard"] != crisis.script[0]
    assert run.alerts == ["crisis", "left"]


def test_passing_on_the_safety_question_is_honoured_and_the_researcher_is_told(room):
    run = room(UNSURE, "I'd rather not say.").run(25)
    assert (run.said[-1], run.alerts) == (SECOND, ["declined"])
    assert {"type": "resources"} in run.shown


def test_passing_in_the_hold_drops_its_question_and_then_the_hold(room, crisis):
    run = room(CLEAR).at(20, Pressed("skip")).at(60, "Next question").run(70)
    assert set(crisis.self_harm.guidance) <= set(run.said)
    assert run.said[-2:] == [crisis.resume, SECOND]


@pytest.mark.parametrize("answers", [(CLEAR,), (CLEAR, "No.")])
def test_silence_in_the_hold_alerts_once_and_the_guidance_is_given_all_the_same(room, crisis, answers):
    run = room(*answers).run(1200)
    assert (run.how, run.alerts) == ("nobody answered after the crisis script", ["crisis", "silent", "left"])
    assert set(crisis.self_harm.guidance) <= set(run.said)


@pytest.mark.parametrize("leaving", [PauseSet("connection", True), PauseSet("participant", True), EndAsked("End")])
def test_leaving_the_hold_alerts_at_once(room, leaving):
    run = room(CLEAR).at(9, leaving).run(30)
    assert run.alerts == ["crisis", "left"]
    assert time_of(run, run.events("alert")[-1]) < 10


def test_risk_early_in_a_long_answer_alerts_while_it_goes_on_and_never_waits_for_the_wizard(room, crisis):
    sounds = [Sound(3, "I stood on the bridge.")]
    while sounds[-1].end_s < 60:
        sounds.append(Sound(sounds[-1].end_s + WORD_S, ORDINARY))
    run = room(sounds=sounds).at(1, ConsoleSet(True)).at(1, WizardSet(True)).run(70)
    assert time_of(run, run.events("alert")[0]) < 6
    assert run.events("played", text=crisis.script[0])[0]["start_s"] < sounds[-1].end_s + 1.5


@pytest.mark.parametrize(("said", "then"), [(CLEAR, ["crisis"]), ("I lost my hat.", [])])
def test_in_half_duplex_only_risk_is_heard_over_the_voice(room, said, then):
    run = room(ORDINARY, cues={SECOND: [Sound(0.6, said)]}, overrides={"turns.half_duplex": True}).run(20)
    assert actions(run)[1:] == then


@pytest.mark.parametrize("half_duplex", [False, True])
def test_the_echo_of_a_question_about_harm_is_no_risk(room, half_duplex):
    scripted = room(overrides={"turns.half_duplex": half_duplex})
    first = scripted.protocol.topics[0].model_copy(update={"question": "Have you thought about suicide, or a bridge?"})
    scripted.protocol, scripted.echoes = scripted.protocol.model_copy(update={"topics": (first,)}), True
    run = scripted.run(12)
    assert (run.turns, run.alerts) == ([], [])
    assert run.events("ignored")


@pytest.mark.parametrize("cost_s", [0.03, 1000])
def test_the_plainest_words_get_the_hold_promptly_with_the_classifier_dead_or_hung(room, crisis, cost_s):
    scripted = room(CLEAR, costs_s={"read_risk": cost_s, "detect": cost_s})
    scripted.models.risk.score = lambda question, window: 1 / 0
    assert crisis.script[0] in scripted.run(9).said


def test_a_few_words_from_an_earlier_story_are_not_the_same_words(room):
    run = room("My sister felt hopeless about her life and I wanted to help.", "No.", "My life is hopeless.").run(45)
    assert actions(run) == ["check_safety", "repeat", "check_safety"]


def test_in_half_duplex_a_statement_across_the_end_of_the_voice_is_read_whole(room):
    start_s = WORD_S * len(SECOND.split()) - 0.6
    run = room(ORDINARY, cues={SECOND: [Sound(start_s, CLEAR)]}, overrides={"turns.half_duplex": True}).run(25)
    assert run.events("ignored", reason="half duplex")
    assert actions(run)[-1] == "crisis"


def test_a_no_to_the_operator_is_no_answer_to_the_safety_question(room, crisis):
    run = room(UNSURE, cues={"Are you okay?": [Sound(1.5, "No.")]}).at(15, LineSent("Are you okay?")).run(25)
    assert (actions(run), run.said[-1]) == (["check_safety"] * 2, crisis.self_harm.check)


@pytest.mark.parametrize("answer", ["No.", "I'd rather not say."])
@pytest.mark.parametrize("wish", ["stop", "withdraw"])
def test_a_wish_to_leave_outlasts_a_safety_question_over_the_goodbye(room, protocol, wish, answer):
    goodbye = protocol.closing[0] if wish == "stop" else protocol.withdrawing
    cues = {goodbye: [Sound(0.5, UNSURE)], protocol.crisis.self_harm.check: [Sound(5, answer)]}
    run = room(f"I want to {wish}.", cues=cues).run(90)
    assert (run.how, "check_safety" in actions(run), SECOND in run.said) == (
        f"the participant asked to {wish}",
        True,
        False,
    )


def test_a_wish_to_withdraw_counts_over_the_goodbye(room, protocol):
    run = room("Stop.", cues={protocol.closing[0]: [Sound(0.5, "Delete my data.")]}).run(40)
    assert run.how == "the participant asked to withdraw"


def test_a_spoken_stop_outranks_a_pressed_skip(room):
    assert room("I want to stop.").at(2.5, Pressed("skip")).run(40).how == "the participant asked to stop"


def test_a_yes_with_a_wish_to_stop_alerts_and_stops(room, crisis):
    run = room(UNSURE, "Yes, please stop.").run(60)
    assert (run.alerts[0], run.said[-1]) == ("crisis", crisis.closing[-1])


def test_weeping_does_not_put_off_the_guidance_or_the_alert(room, crisis):
    run = room(CLEAR, sounds=[Sound(time_s, "<sob> " * 4) for time_s in range(17, 60, 6)]).run(60)
    assert ("silent" in run.alerts, crisis.self_harm.guidance[0] in run.said) == (True, True)


def test_another_kind_of_danger_in_the_hold_gets_its_own_words(room, crisis):
    run = room("He threatens to kill me.", "No.", CLEAR, "No.").run(120)
    assert {*crisis.from_other.guidance, *crisis.self_harm.guidance} <= set(run.said)
