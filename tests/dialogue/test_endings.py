import random

import pytest

from agent.lab.endings.pauses import find_pauses
from agent.settings.paths import SHIPPED_WEIGHTS
from dialogue.endings.judge import EndingJudge


@pytest.fixture(scope="module")
def judge():
    return EndingJudge(SHIPPED_WEIGHTS["endings"])


@pytest.mark.parametrize("text", ["I lost my father.", "Yes.", "No.", "We moved here last year.", "It was hard.", ""])
def test_a_finished_sentence_adds_no_wait(judge, text):
    assert judge.unfinished(text) < 0.1


@pytest.mark.parametrize("text", ["And then my, um.", "I went to the.", "It was because of my.", "So I...", "I was,"])
def test_trailing_off_gets_patience_whatever_the_punctuation(judge, text):
    assert judge.unfinished(text) > 0.9


@pytest.mark.parametrize(
    ("text", "unfinished"), [("I am shocked.", False), ("It was plan B.", False), ("We drove to the s.", True)]
)
def test_a_feeling_ends_a_sentence_and_a_stray_letter_does_not(judge, text, unfinished):
    assert (judge.unfinished(text) > 0.5) == unfinished


def test_a_listeners_backchannel_ends_no_turn():
    lines = [("A", "We had a, uh, big dog.", "sd"), ("B", "Uh-huh.", "b"), ("A", "It died.", "sd"), ("B", "Why?", "qw")]
    pauses = [(pause.kind, pause.said[-1]) for pause in find_pauses(lines, random.Random(0))]
    assert [pause for pause in pauses if pause[0] != "mid_sentence"] == [
        ("between_sentences", "dog"),
        ("hesitation", "a"),
        ("turn_end", "died"),
    ]


def test_other_weights_are_refused():
    with pytest.raises(ValueError, match="harken train endings"):
        EndingJudge(SHIPPED_WEIGHTS["risk"])


@pytest.mark.data
def test_meaning_cuts_fewer_hesitations_than_a_timeout_that_waits_as_long(harken, data):
    result = harken.evaluate_turns(data=data)
    assert result["from_meaning"]["hesitations_cut"] < result["fixed_same_mean"]["hesitations_cut"] / 2
    assert result["from_meaning"]["median_wait_s"] <= 0.6
