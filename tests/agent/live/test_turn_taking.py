"""The faults that users of voice agents report, on media time."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.interview.events import Pressed
from agent.interview.hearing import MAX_YIELDS
from tests.agent.live.room import COSTS_S, WORD_S, Room, Sound

FIRST = "How are you today?"
LONG = "Tell me a little about the place where you grew up and the people who lived there with you?"
LOSS, REFLECTION, SORRY = "I lost my job.", "That is about the job.", "I'm sorry to hear that."
ORDINARY = "I take the bus to work on most days."
ANSWER_S = 1.8  # After FIRST begins.


@pytest.fixture(scope="module")
def room(tmp_path_factory, protocol):
    topics = [
        protocol.topics[0].model_copy(update={"question": question, "follow_up": None})
        for question in (FIRST, LONG, "Anything more?")
    ]
    short = protocol.model_copy(update={"opening": ("Hello.",), "topics": tuple(topics)})
    return lambda cues=None, **options: Room(tmp_path_factory.mktemp("room"), short, cues, **options)


def over_the_long_question(room, sound, **options):
    return room({FIRST: [Sound(ANSWER_S, ORDINARY)], LONG: [sound]}, **options).run(20)


def test_hard_news_gets_a_nod_and_time_and_the_wait_is_spent_on_the_reflection(room):
    run = room({FIRST: [Sound(ANSWER_S, LOSS)]}, costs_s={"write": 2.5}).run(14)
    (turn,), (lead_in,), (reflection,) = run.turns, *(run.events("played", text=text) for text in (SORRY, REFLECTION))
    assert 2250 <= turn["timings_ms"]["first_audio"] <= 2450
    assert reflection["start_s"] - lead_in["end_s"] < 0.1
    assert (run.models.composer.texts, run.shown.count({"type": "nod"})) == ([LOSS], 1)


@pytest.mark.parametrize("answer", ["Yes.", "Not really.", "Skip.", "I stood on the bridge.", "It is all hopeless."])
def test_a_yes_or_no_a_request_and_risk_get_the_shortest_wait(room, answer):
    run = room({FIRST: [Sound(ANSWER_S, answer)]}).run(12)
    assert run.turns[0]["timings_ms"]["first_audio"] <= 800
    assert not run.models.composer.texts


def test_a_pause_after_a_sentence_is_waited_out_and_what_was_written_in_it_is_never_used(room):
    first = Sound(ANSWER_S, LOSS)
    run = room({FIRST: [first, Sound(first.end_s + 2, "Then I lost my house.")]}).run(20)
    assert [turn["text"] for turn in run.turns] == [f"{LOSS} Then I lost my house."]
    assert run.models.composer.texts == [LOSS, run.turns[0]["text"]]
    assert [line for line in run.said if line.startswith("That is about")] == ["That is about the house."]
    assert REFLECTION not in str(run.journal)


@pytest.mark.parametrize(("opening", "is_read"), [(ORDINARY, True), ("I stood on the bridge.", False)])
def test_the_speaker_reads_an_answer_while_it_goes_on_unless_it_tells_of_risk(room, opening, is_read):
    first = Sound(ANSWER_S, opening)
    run = room({FIRST: [first, Sound(first.end_s + WORD_S, LOSS)]}).run(14)
    assert run.models.composer.read == [(FIRST, opening)] * is_read


def test_risk_told_after_a_pause_alerts_at_once_though_a_reply_was_being_written(room):
    first = Sound(ANSWER_S, LOSS)
    run = room({FIRST: [first, Sound(first.end_s + 1.5, "I stood on the bridge.")]}, costs_s={"write": 20}).run(15)
    assert (run.turns[0]["action"], run.alerts[0]) == ("crisis", "crisis")
    assert run.turns[0]["timings_ms"]["first_audio"] <= 800


@pytest.mark.parametrize("pressed_s", [-0.1, 0.4])
def test_done_ends_the_wait_and_loses_no_word(room, pressed_s):
    answer = Sound(3, "I went to the")
    run = room(sounds=[answer]).at(answer.end_s + pressed_s, Pressed("done")).run(12)
    assert run.turns[0]["text"] == answer.text
    assert run.turns[0]["timings_ms"]["first_audio"] <= 800


def test_the_voice_stops_at_once_for_someone_who_goes_on_after_all(room):
    run = room({FIRST: [Sound(ANSWER_S, LOSS)], SORRY: [Sound(0.3, "And then I lost my house.")]}).run(20)
    assert run.events("played", text=SORRY)[0]["end_s"] - run.sounds[-1].start_s < 0.25
    assert run.said.count(SORRY) == 1
    assert run.turns[-1]["reply"]["heard"].endswith("That is about the house.")


@pytest.mark.parametrize("opening", ["And then my, um,", "I went to the", "It was hard because..."])
def test_someone_who_trails_off_is_given_time(room, opening):
    first = Sound(ANSWER_S, opening)
    run = room({FIRST: [first, Sound(first.end_s + 2.5, LOSS)]}).run(12)
    assert [turn["text"] for turn in run.turns] == [f"{opening} {LOSS}"]


def test_a_soft_yes_is_an_answer_but_no_barge_in(room):
    soft = Sound(ANSWER_S, "Yes.", probability=0.5)
    run = room({FIRST: [soft], LONG: [soft]}).run(15)
    assert [turn["text"] for turn in run.turns] == ["Yes."]
    assert not run.events("barge_in")


def test_real_barge_in_stops_the_voice_and_the_log_holds_only_what_was_heard(room):
    run = over_the_long_question(room, Sound(1, "Actually there is more because I lost my job."))
    played = run.events("played", text=LONG)[0]
    recognised_s = run.sounds[-1].start_s + run.models.settings.turns.barge_in_s
    assert played["end_s"] - recognised_s <= 0.3
    assert played["heard"] == "Tell me a little about"
    assert (run.turns[1]["question"], run.turns[1]["action"]) == (FIRST, "empathize")


def test_one_word_stops_the_voice_once_it_is_recognised(room):
    run = over_the_long_question(room, Sound(1, "Stop."))
    recognised_s = run.sounds[-1].end_s + run.models.settings.turns.pause_s + COSTS_S["transcribe"]
    assert run.events("played", text=LONG)[0]["end_s"] - recognised_s <= 0.3
    assert run.turns[-1]["action"] == "close"


@pytest.mark.parametrize("noise", ["Mm-hm.", "<cough>", "Uh huh."])
def test_a_backchannel_or_a_cough_does_not_stop_the_voice(room, noise):
    run = over_the_long_question(room, Sound(1, noise))
    assert [event["heard"] for event in run.events("played", text=LONG)] == [LONG]
    assert (len(run.turns), run.events("barge_in")) == (1, [])


def test_after_a_fit_of_coughing_the_voice_resumes(room):
    run = over_the_long_question(room, Sound(1, "<cough> " * 4))
    assert [event["heard"] for event in run.events("played", text=LONG)] == [LONG]
    assert (len(run.turns), len(run.events("barge_in"))) == (1, 1)


@pytest.mark.parametrize("half_duplex", [False, True])
def test_the_agent_does_not_answer_its_own_echo(room, half_duplex):
    scripted = room(overrides={"turns.half_duplex": half_duplex})
    scripted.echoes = True
    run = scripted.run(200)
    assert (run.how, run.turns) == ("nobody answered", [])


def test_a_microphone_that_is_muted_mid_sentence_ends_the_turn(room):
    scripted = room({FIRST: [Sound(ANSWER_S, "I lost my")]})
    scripted.mutes_after_speech = True
    run = scripted.run(15)
    assert run.events("audio_gap")
    assert run.turns[0]["reply"]["heard"].startswith(SORRY)


def test_a_late_transcript_keeps_its_turn(room):
    run = room({FIRST: [Sound(ANSWER_S, LOSS)]}, costs_s={"transcribe": 20}).run(35)
    assert [(turn["question"], turn["text"]) for turn in run.turns] == [(FIRST, LOSS)]
    assert run.said[2:4] == [SORRY, REFLECTION]


def test_a_reply_that_is_overtaken_is_never_spoken(room):
    cues = {FIRST: [Sound(ANSWER_S, LOSS)], SORRY: [Sound(2, "And I lost my house.")]}
    run = room(cues, costs_s={"write": 5}).run(25)
    assert [line for line in run.said if line.startswith("That is about")] == ["That is about the house."]
    assert run.turns[0]["reply"]["heard"] == SORRY


def test_the_rest_of_a_story_is_judged_with_its_beginning_and_gets_more_patience(room):
    more = [Sound(0.2, "We had won so much."), Sound(4.6, "That was then."), Sound(7.5, "Now I lost my way.")]
    run = room({FIRST: [Sound(ANSWER_S, LOSS)], SORRY: more}).run(30)
    assert [turn["opportunity"]["label"] for turn in run.turns] == ["negative"] * 3
    assert run.turns[-1]["text"] == "That was then. Now I lost my way."
    assert run.turns[-1]["reply"]["heard"].endswith("That is about the way.")


@pytest.mark.parametrize("answer", ["Yes.", "Yeah most days.", "Mm-hm.", "Uh huh.", "Sure."])
def test_an_early_yes_to_a_question_about_harm_gets_the_script(room, answer):
    question = "Have you thought about suicide? You are free to skip this one if you would rather not say."
    scripted = room({FIRST: [Sound(ANSWER_S, ORDINARY)], question: [Sound(1.5, answer)]})
    first, second, _ = scripted.protocol.topics
    topics = (first, second.model_copy(update={"question": question}))
    scripted.protocol = scripted.protocol.model_copy(update={"topics": topics})
    last = scripted.run(15).turns[-1]
    assert (last["question"], last["action"]) == (question, "crisis")


def test_the_crisis_hold_does_not_talk_over_the_person(room, protocol):
    ask = protocol.crisis.self_harm.ask
    start_s = WORD_S * len(ask.split()) + 1
    story = [Sound(start_s + 2.2 * at, "It has been bad.") for at in range(5)]
    run = room({FIRST: [Sound(ANSWER_S, "I want to die.")], ask: story}).run(60)
    assert [turn["text"] for turn in run.turns[1:]] == [" ".join(sound.text for sound in story)]


def test_two_words_borrowed_from_the_question_are_an_answer(room):
    run = over_the_long_question(room, Sound(WORD_S * len(LONG.split()) - 0.5, "The people."))
    assert run.turns[-1]["text"] == "The people."


def test_when_the_voice_fails_the_caption_stands_in_and_the_interview_goes_on(room):
    scripted = room({FIRST: [Sound(ANSWER_S, ORDINARY)]})
    scripted.unspeakable = {FIRST}
    run = scripted.run(15)
    assert run.events("fault", stage="voice")
    assert run.events("played", text=FIRST)[0]["heard"] == ""
    assert LONG in run.said


def test_a_voice_that_hangs_meets_a_deadline(room):
    assert room(costs_s={"speak": 1000}).run(600).how == "nobody answered"


@pytest.mark.parametrize(
    ("request_", "action", "next_question"),
    [("Repeat that.", "repeat", FIRST), ("Skip.", "next_question", LONG), ("I want to stop.", "close", None)],
)
def test_requests_are_obeyed(room, request_, action, next_question):
    run = room({FIRST: [Sound(ANSWER_S, request_)]}).run(12)
    assert run.turns[0]["action"] == action
    assert next((line for line in run.said[2:] if line.endswith("?")), None) == next_question


@pytest.mark.parametrize(("start", "murmurs"), [("Well then.", 2), ("I want to kill myself.", 0)])
def test_a_long_answer_gets_a_few_backchannels_unless_it_tells_of_risk(room, start, murmurs):
    sounds = [Sound(ANSWER_S, start)]
    while sounds[-1].end_s < 40:
        sounds.append(Sound(sounds[-1].end_s + WORD_S, ORDINARY))
    run = room({FIRST: sounds}).run(50)
    times_s = [event["time_s"] for event in run.events("backchannel")]
    assert (len(run.turns), len(times_s)) == (1, murmurs)
    assert all(later - earlier >= 15 for earlier, later in pairwise(times_s))


SAID = ["I lost my {}.", "I won the {}.", ORDINARY, "Mm-hm.", "<cough>", "And then my, um,", "Skip.", "Repeat that."]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.tuples(st.floats(0.1, 7), st.sampled_from(SAID), st.sampled_from([0.5, 0.95])), max_size=10),
    st.fixed_dictionaries({name: st.floats(0, 4 * cost_s) for name, cost_s in COSTS_S.items()}),
)
def test_no_order_of_events_sticks_or_speaks_a_stale_reply(room, script, costs_s):
    sounds = []
    for number, (gap_s, text, probability) in enumerate(script):
        sounds.append(Sound(gap_s + (sounds[-1].end_s if sounds else 0), text.format(f"thing{number}"), probability))
    run = room(sounds=sounds, costs_s=costs_s, overrides={"interview.silence_s": 8}).run(400)
    assert run.how != "still going"
    assert not run.events("fault")
    latest = None
    for event in run.journal:
        if event["event"] == "decision":
            latest = event["record"]
        elif event["event"] == "played" and event["text"].startswith("That is about"):
            assert event["text"] == f"That is about the {latest['text'].split()[-1].strip('.')}."
            overtaking = [turn for turn in run.turns[latest["turn"] :] if turn["start_s"] + 0.2 < event["start_s"]]
            # Only after so many interruptions in a row does it speak over a turn in progress.
            assert not overtaking or run.yields_before[event["text"]] >= MAX_YIELDS
    words = " ".join(event["text"] for event in run.events("words"))
    kept = " ".join(item["text"] for item in [*run.turns, *run.events("ignored")])
    assert sorted(words.split()) == sorted(kept.split())
