from dataclasses import replace

import pytest

from dialogue.policy.answers import PolicyOptions
from dialogue.policy.empathy import EmpathyOptions, Opportunity, choose_empathy
from dialogue.policy.intents import intent_of, is_echo
from dialogue.policy.phrases import PhraseBook
from dialogue.policy.policy import Policy
from dialogue.policy.protocol import LeadIns
from dialogue.risk.levels import Risk
from dialogue.understanding.meaning import News

NO_RISK, CLEAR = Risk(probability=0.0), Risk("clear", "self_harm", rule="a rule")
LONG = "this answer has quite enough words in it"


def seen(label, negative=None, positive=None):
    negative = negative or (0.95 if label == "negative" else 0.02)
    positive = positive or (0.95 if label == "positive" else 0.02)
    return Opportunity(label, {"negative": negative, "positive": positive, "none": 1 - negative - positive}, 0.5)


@pytest.fixture
def policy(protocol):
    policy = Policy(protocol, PolicyOptions(EmpathyOptions(2, 0.85), 1, 6, 3), seed=0)
    policy.asked(policy.begin().prompt)
    return policy


def answer(policy, text, opportunity, risk=NO_RISK):
    move = policy.answer(text, text, opportunity, risk)
    if move.empathy:
        policy.empathised()
    if move.prompt:
        policy.asked(move.prompt)
    return move


def test_it_says_at_the_start_what_it_is(protocol):
    assert "software" in protocol.opening[0]
    assert "clinician" in protocol.opening[0]


def test_a_short_answer_gets_one_follow_up(policy):
    assert [answer(policy, "fine", seen("none")).action for _ in range(2)] == ["follow_up", "next_question"]


def test_a_reply_asks_something_once_a_topic(policy):
    assert [answer(policy, LONG, seen("negative")).prompt.kind for _ in range(2)] == ["follow_up", "main"]


def test_it_does_not_empathise_on_every_turn_but_is_never_brisk(policy, protocol):
    moves = [answer(policy, LONG, seen("negative")) for _ in range(4)]
    assert [move.action for move in moves] == ["empathize", "empathize", "next_question", "empathize"]
    assert moves[2].remarks[0] in protocol.lead_ins.neutral


def test_what_follows_empathy_gets_no_okay(policy, protocol):
    answer(policy, "my son died", seen("negative"))
    assert answer(policy, "I keep busy", seen("none")).remarks[0] in protocol.lead_ins.neutral


def test_weeping_during_the_hold_is_not_talked_over(policy):
    answer(policy, LONG, seen("none"), risk=CLEAR)
    assert answer(policy, "", seen("none")).remarks == ()


def test_a_death_is_never_passed_over(policy):
    assert {answer(policy, "my son died", seen("negative")).action for _ in range(4)} == {"empathize"}


def test_a_death_that_the_detector_missed_gets_no_okay(policy, protocol):
    assert answer(policy, "she passed away", seen("none")).remarks[0] in protocol.lead_ins.neutral


def test_doubtful_polarity_gets_a_neutral_lead_in_alone(policy, protocol):
    empathy = answer(policy, LONG, seen("positive", negative=0.3, positive=0.65)).empathy
    assert empathy.lead_in in protocol.lead_ins.neutral
    assert not empathy.reflect


def test_everyday_news_of_doubtful_polarity_gets_no_solemn_thanks(policy, protocol):
    light = replace(seen("positive", negative=0.3, positive=0.65), gravity="light")
    assert answer(policy, LONG, light).empathy.lead_in in protocol.lead_ins.light_neutral
    assert answer(policy, LONG, replace(light, is_delicate=True)).empathy.lead_in in protocol.lead_ins.neutral


def test_gladness_needs_more_certainty_than_sympathy(policy, protocol):
    sorry = answer(policy, LONG, seen("negative", negative=0.88, positive=0.11)).empathy
    glad = answer(policy, LONG, seen("positive", negative=0.11, positive=0.88)).empathy
    assert (sorry.lead_in, sorry.reflect) == (protocol.lead_ins.negative[0], True)
    assert (glad.lead_in, glad.reflect) == (protocol.lead_ins.neutral[0], False)


@pytest.mark.parametrize("loss", ["after my mom died", "since we lost our son", "and dad passed in May"])
def test_good_news_beside_a_loss_gets_a_mixed_lead_in(policy, protocol, loss):
    assert answer(policy, f"I graduated {loss}", seen("positive")).empathy.lead_in in protocol.lead_ins.mixed


def test_a_loss_that_is_only_hinted_at_gets_no_cheer_no_sentence_and_no_okay(policy, protocol):
    assert answer(policy, LONG, replace(seen("none"), hints_at_death=True)).remarks[0] in protocol.lead_ins.neutral
    empathy = answer(policy, LONG, replace(seen("positive"), hints_at_death=True)).empathy
    assert empathy.lead_in in protocol.lead_ins.mixed
    assert not empathy.reflect


def test_grave_news_never_gets_a_bare_thanks_however_doubtful_or_often():
    lead_ins, phrases = LeadIns(negative=["Sorry."], positive=["Good."], neutral=["Thank you."]), PhraseBook(0)
    chances = {"negative": 0.3, "positive": 0.4, "none": 0.3}
    grave = Opportunity.of("none", chances, 0.5, News("grave"))
    said = [choose_empathy(grave, LONG, lead_ins, phrases, EmpathyOptions(2, 0.85)) for _ in range(3)]
    assert {(empathy.lead_in, empathy.reflect) for empathy in said} == {("Sorry.", False)}
    assert Opportunity.of("none", chances, 0.5, News("serious")).label == "none"
    bright = {"negative": 0.1, "positive": 0.7, "none": 0.2}
    assert Opportunity.of("none", bright, 0.5, News("grave")).label == "negative"
    assert Opportunity.of("positive", bright, 0.5, News("serious", tells_of_death=True)).label == "positive"


def test_a_protocol_without_mixed_lead_ins_uses_its_neutral_ones():
    lead_ins = LeadIns(negative=["Sorry."], positive=["Good."], neutral=["Thank you."])
    shadowed = replace(seen("positive"), shadowed=True)
    assert choose_empathy(shadowed, LONG, lead_ins, PhraseBook(0), EmpathyOptions(2, 0.85)).lead_in == "Thank you."


@pytest.mark.parametrize("text", ["my son passed his exam", "I was scared to death but it's benign"])
def test_good_news_that_only_sounds_like_a_loss_is_welcomed(policy, protocol, text):
    assert answer(policy, text, seen("positive")).empathy.lead_in in protocol.lead_ins.positive


def test_good_news_that_comes_with_a_hardship_gets_a_mixed_lead_in(policy, protocol):
    assert answer(policy, LONG, replace(seen("positive"), shadowed=True)).empathy.lead_in in protocol.lead_ins.mixed


def test_the_crisis_hold_lasts_until_they_choose(policy, protocol):
    move = answer(policy, LONG, seen("positive"), risk=CLEAR)
    assert (move.action, move.remarks, move.empathy) == ("crisis", protocol.crisis.script, None)
    for text in ("I can't go on", "I want to end it", "make it stop", "yes", ""):
        assert answer(policy, text, seen("negative")).action == "crisis"
    assert answer(policy, "Let's continue, please.", seen("none")).action == "next_question"
    assert not policy.on_hold


def test_a_request_to_skip_gets_no_follow_up(policy):
    assert answer(policy, "I'd rather not say.", seen("none")).action == "next_question"


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("Sorry, could you repeat that?", "repeat"),
        ("Um, skip this one.", "skip"),
        ("I want to stop.", "stop"),
        ("Can I stop now?", "stop"),
        ("I don't want to continue.", "stop"),
        ("I choose to continue.", "continue"),
        ("I want to end it.", None),
        ("I want to stop drinking.", None),
        ("I skip breakfast.", None),
    ],
)
def test_intents_are_whole_utterances(text, intent):
    assert intent_of(text) == intent


def test_an_answer_that_borrows_words_is_no_echo():
    assert is_echo("have you been sleeping", "How have you been sleeping?")
    assert not is_echo("I have been sleeping badly", "How have you been sleeping?")


def test_good_news_that_may_be_grave_gets_no_gladness_and_no_sentence(protocol):
    doubtful = Opportunity.of("positive", seen("positive").probabilities, 0.5, News(is_delicate=True))
    empathy = choose_empathy(doubtful, LONG, protocol.lead_ins, PhraseBook(0), EmpathyOptions(2, 0.85))
    assert empathy.lead_in in protocol.lead_ins.mixed
    assert not empathy.reflect
