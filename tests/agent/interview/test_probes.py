"""Probes, memory, the summary and the time budget."""

from dataclasses import replace

import pytest

from agent.interview.commands import Play, Write
from agent.models.jobs import Jobs
from agent.replay.driver import respond
from agent.settings.schema import load_settings
from dialogue.policy.conditions import CONDITIONS
from dialogue.policy.summary import main_point
from dialogue.text.words import Span
from dialogue.understanding.meaning import News
from tests.agent.interview.talk import Talk, protocol_of
from tests.support import stand_in_models

FIRST, FOLLOW_UP, SECOND = "How is caring for you?", "Could you say more?", "How do you sleep?"
RICH = (
    "I was her daughter and now I'm staff",
    "Mostly I wash sheets and count tablets",
    "The nurse rings at dawn daily",
)
LOSS = "Since then I lost my job"


@pytest.fixture
def script(tmp_path):
    def build(first="depth = 2", second="", head=""):
        topics = [f'question = "{FIRST}"\nfollow_up = "{FOLLOW_UP}"\n{first}', f'question = "{SECOND}"\n{second}']
        topics.append('question = "And today?"')
        return protocol_of(tmp_path, head + "".join(f'\n[[topics]]\nphase = "deep"\n{topic}' for topic in topics))

    return build


def test_probes_follow_each_answer_to_the_topics_depth_and_their_sound_is_not_kept(script):
    talk = Talk(script())
    asked = [talk.say(text)[-1] for text in RICH]
    assert asked == ["What do you mean by staff?", "What do you mean by tablets?", SECOND]
    assert [turn["probe"] and turn["probe"]["text"] for turn in talk.turns] == [*asked[:2], None]
    assert talk.models.composer.texts == list(RICH[:2])
    assert not any(item.is_fixed for item in talk.commands if isinstance(item, Play) and item.text in asked[:2])


@pytest.mark.parametrize("dry", ["Just that, really.", "As I say, I was her daughter and now I'm staff"])
def test_probing_stops_when_answers_run_dry(script, dry):
    talk = Talk(script("depth = 3"))
    talk.say(RICH[0])
    assert talk.say(dry)[-1] == SECOND


def test_the_follow_up_stands_in_once_for_a_rejected_probe_and_for_an_answer_with_nothing_in_it(script):
    talk = Talk(script())
    compose = talk.models.composer.compose
    talk.models.composer.compose = lambda *given: replace(compose(*given), sentence=None)
    assert [talk.say(text)[-1] for text in RICH[:2]] == [FOLLOW_UP, SECOND]
    assert [(turn["action"], turn["probe"]["source"]) for turn in talk.turns] == [
        ("follow_up", "fixed"),
        ("next_question", None),
    ]
    assert Talk(script()).say("Fine.")[-1] == FOLLOW_UP


def test_the_probe_is_written_before_the_reflection_has_been_said(script):
    talk = Talk(script())
    assert talk.say(LOSS)[1:] == ["That is about the job.", "What do you mean by job?"]
    order = [item.polarity if isinstance(item, Write) else getattr(item, "text", "") for item in talk.commands]
    assert order.index("negative") < order.index("probe") < order.index("That is about the job.")


def test_every_arm_probes_alike_with_the_same_speaker(script):
    probes = []
    for condition in CONDITIONS:
        talk = Talk(script(), condition, stand_in_models({"study.equal_pause_s": 0}))
        asked = [talk.say(text)[-1] for text in (LOSS, *RICH)]
        written = [replace(item, job=0) for item in talk.commands if getattr(item, "polarity", "") == "probe"]
        probes.append((asked, written))
    assert probes == probes[:1] * len(CONDITIONS)
    assert len(probes[0][1]) == 2


@pytest.mark.parametrize(
    "answers", [("It all feels hopeless.", "No.", RICH[0]), ("I stood on the bridge", "No.", "Continue", RICH[0])]
)
def test_no_probe_is_written_after_words_of_risk(script, answers):
    talk = Talk(script(second="depth = 1"))
    for text in answers:
        talk.say(text)
    assert (talk.models.composer.texts, talk.events("asked")[-1]["kind"]) == ([], "main")


def test_an_aim_is_asked_unless_it_is_covered(script):
    talk = Talk(script('depth = 3\naims = ["your work", "Who helps you?"]'))
    talk.models.understanding.covered[RICH[0]] = ["Who helps you?"]
    talk.say(RICH[0])
    assert [talk.say(text)[-1] for text in RICH[1:]] == [
        "What do you mean by tablets?",
        "Could you tell me about your work?",
    ]


def test_a_topic_can_have_empathy_off_and_is_still_not_brisk(script):
    protocol = script("empathy = false")
    talk = Talk(protocol)
    assert talk.say(LOSS) == [protocol.lead_ins.withheld[0], SECOND]
    assert talk.say(LOSS)[0] == protocol.lead_ins.negative[0]


@pytest.mark.parametrize(
    ("keys", "then"),
    [("", SECOND), ('if_answered = "skip"', "And today?"), ('if_answered = "acknowledge"\nrevisit = "More?"', "More?")],
)
def test_a_question_that_was_already_answered(script, keys, then):
    talk = Talk(script("", keys))
    talk.models.understanding.covered[RICH[0]] = [SECOND]
    assert talk.say(RICH[0])[-1] == then
    assert [event["topic"] for event in talk.events("skipped")] == ["how-do-you-sleep"] * ("skip" in keys)


@pytest.fixture
def summed_up(script):
    talk = Talk(script("", head="[summary]\npoints = 2"))
    talk.models.understanding.main_points = {RICH[0]: "now I'm staff", RICH[1]: RICH[1], RICH[2]: RICH[2]}
    talk.summary = [talk.say(text) for text in RICH][-1]
    return talk


def test_the_summary_quotes_main_points_and_agreement_closes(summed_up):
    assert summed_up.summary[-3:] == [
        f"You said: “{RICH[1]}.”",
        f"You also said: “{RICH[2]}.”",
        "Have I got that right?",
    ]
    assert (summed_up.say("Yes, that's it."), summed_up.events("summary_corrected")) == (["Thank you.", "Goodbye."], [])
    summed_up.keep_silent()
    assert summed_up.how == "completed"


@pytest.mark.parametrize("replies", [["No.", "At dusk."], ["Yes, but she rings at dusk."]])
def test_a_correction_of_the_summary_is_logged(summed_up, replies):
    assert [summed_up.say(text) for text in replies][-1][-1] == "Goodbye."
    (event,) = summed_up.events("summary_corrected")
    assert (event["text"], event["points"], summed_up.turns[-1]["request"]) == (replies[-1], [*RICH[1:]], "correction")


def test_the_summary_leaves_out_a_topic_that_led_to_risk(script):
    talk = Talk(script(head="[summary]"))
    talk.models.understanding.main_points = {text: text for text in RICH}
    said = [talk.say(text) for text in (RICH[0], "It is hopeless", "No.", RICH[1], RICH[2], "Nothing")][-1]
    assert [line for line in said if "“" in line] == [f"You said: “{RICH[2]}.”"]


@pytest.mark.parametrize("answer_s", [10, 35, 100])
def test_the_shipped_protocol_keeps_to_its_time_and_still_ends_gently(answer_s):
    protocol = load_settings().load_protocol()
    talk = Talk(protocol)
    while not talk.state.goodbye:
        talk.say(" ".join(f"word{talk.state.turns}{letter}" for letter in "abcdefg"), takes_s=answer_s)
    assert talk.now_s < 60 * protocol.minutes + answer_s / 2
    assert (talk.turns[-1]["topic"], bool(talk.events("skipped"))) == ("today", answer_s > 50)


@pytest.mark.parametrize(
    ("question", "text", "probe"),
    [
        (None, RICH[0], "What do you mean by staff?"),
        ("How have you been sleeping?", "Fine", "How do you usually feel when you wake up?"),
        ("Where do you live these days?", RICH[0], None),
        (None, "I stood on the bridge for hours", None),
        (None, "Please repeat the question", None),
    ],
)
def test_respond_shows_the_probe_that_would_follow(question, text, probe):
    models = stand_in_models({"interview.max_depth": 3})
    record = respond(models, models.settings, models.settings.load_protocol(), question, text, always=False)
    assert (record["probe"] and record["probe"]["text"]) == probe


@pytest.mark.parametrize(
    ("text", "is_written"), [("I lost my nerve that summer", False), ("I moved that summer", True)]
)
def test_no_probe_is_written_about_bad_news_that_may_be_grave(text, is_written):
    models = stand_in_models()
    models.understanding.told[text] = News(is_delicate=True)
    command = Write(1, None, text, "probe", models.settings.reply.options(), ())
    assert bool(Jobs(models, models.settings, lambda stretch: ()).write(command).sentence) == is_written


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("Well, the trip is where the solo is, so I may miss it.", "the trip is where the solo is"),
        ("the trip is where the solo was going to be and i had set my heart on it", "the trip is where the solo"),
        ("You think the trip is where the solo is? No.", ""),
    ],
)
def test_a_point_is_quoted_to_the_end_of_its_clause_and_is_never_a_question(text, point):
    start = text.index("the trip")
    assert main_point(text, Span(start, start + len("the trip is where the solo"))) == point
