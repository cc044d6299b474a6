import json
import random

import pytest
from safetensors.numpy import load_file, save_file

from agent import Harken
from agent.lab.endings.answers import read_answers
from agent.lab.endings.pauses import find_pauses
from agent.settings.paths import SHIPPED_WEIGHTS
from dialogue.endings.cues import Pause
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


def test_the_wait_fits_the_answer_the_question_and_the_person(judge):
    usual = Pause("We moved here last year.", "Do you like it here?")
    assert judge.patience(usual._replace(text="No.")) == judge.patience(usual._replace(is_to_be_short=True)) == 0
    assert judge.patience(usual._replace(text="No,")) == 1
    assert 0.2 < judge.patience(usual) < judge.patience(usual._replace(in_interview_s=[2.0] * 20))
    assert judge.patience(usual) < judge.patience(usual._replace(question="Why did you move?"))


def test_weights_trained_without_timed_interviews_use_the_shipped_timing(judge, tmp_path):
    save_file({"endings": load_file(SHIPPED_WEIGHTS["endings"])["endings"]}, tmp_path / "own", {"format": "1"})
    assert EndingJudge(tmp_path / "own").patience(Pause("It rained.")) == judge.patience(Pause("It rained."))


def timed_file(path, *turns):
    """A number among a turn's words is a pause."""
    rows, now_s = [], 0
    for number, turn in enumerate(turns):
        rows.append({"interview": "one", "speaker": "AB"[number % 2], "words": []})
        for word in turn.split():
            if not word[0].isdigit():
                rows[-1]["words"].append([word, now_s, now_s + 0.25])
            now_s += float(word) if word[0].isdigit() else 0.25
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_the_model_is_shown_nothing_of_what_comes_after_a_pause(tmp_path):
    (answer,) = read_answers(timed_file(tmp_path / "a", "Where was that?", "We moved, 1 and stayed. 2 It rained."))
    assert answer.pauses[:2] == [
        Pause("we moved.", "Where was that?", (), []),
        Pause("we moved and stayed.", "Where was that?", (1,), [1]),
    ]


def test_an_answer_is_talked_over_if_any_pause_outlasts_the_wait(tmp_path):
    story = "We moved to the coast last year. {} It rained all the time."
    file = timed_file(tmp_path / "a", "Where was that?", story.format(0.5), "And after that?", story.format(9))
    result = Harken(overrides={"turns.patience_s": 0}).evaluate_turns(file)
    assert (result["answers"], result["talked_over"], result["median_wait_s"]) == (2, 0.5, 0.55)
    with pytest.raises(ValueError, match="no answer of 8 words"):
        Harken().evaluate_turns(timed_file(tmp_path / "b", "Hello."))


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
    assert result["cross_validated"]["answers"] > result["answers"]
    assert result["cross_validated"]["talked_over"] <= 0.25
    assert result["cross_validated"]["median_wait_s"] <= 2
