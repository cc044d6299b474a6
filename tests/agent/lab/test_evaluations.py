import csv
import json
from copy import copy

import pytest

from agent.lab.causes import baselines
from agent.lab.causes.evaluation import METHODS, describe_causes, evaluate_causes
from agent.lab.data import epitome
from agent.lab.data.emocause import recall
from agent.lab.data.epitome import FILES
from agent.lab.data.situations import choose_situations
from agent.lab.figures.intervals import mean_with_interval
from agent.lab.replies import evaluation as replies
from agent.lab.replies.metrics import coverage, distinct_2
from agent.lab.training.classifier import Labelled
from tests.support import read_lines

SITUATIONS = [
    ("I was terrified when a burglar broke in.", "terrified", ["burglar", "broke"]),
    ("I was proud when my son graduated.", "proud", ["son", "graduated"]),
]


@pytest.fixture
def made_up(tmp_path):
    """A data folder in the public sets' formats."""
    for name in ("emocause", "epitome", "empatheticdialogues"):
        (tmp_path / name).mkdir()
    rows = [{"original_situation": text, "emotion": f"__{name}__", "labels": gold} for text, name, gold in SITUATIONS]
    (tmp_path / "emocause/test.json").write_text(json.dumps(rows))
    lines = [f"{at},{name},{text}" for at, (text, name, _) in enumerate(SITUATIONS * 20)]
    (tmp_path / "empatheticdialogues/train.csv").write_text("\n".join(["conv_id,context,prompt", *lines]))
    for file in FILES.values():
        with (tmp_path / "epitome" / file).open("w", newline="") as sheet:
            rated = [(f"post {at}", "Why?" if at % 2 else "Fine.", 2 * (at % 2)) for at in range(60)]
            csv.writer(sheet).writerows([("seeker_post", "response_post", "level"), *rated])
    return tmp_path


@pytest.fixture
def evaluating(models, tmp_path):
    """The loaded models, with a small classifier and a cache of its own for what the evaluations train."""
    _ = models.composer
    names = models.settings.models.model_copy(update={"emotion_classifier": models.settings.models.focus})
    own = copy(models)
    own.settings = models.settings.model_copy(update={"cache": str(tmp_path / "cache"), "models": names})
    return own


def test_recall_is_the_authors():
    assert recall(["dogs", "Cat", "hotdog"], ["dog", "cat", "vet"], 1) == pytest.approx(1 / 3)
    assert recall(["dogs", "Cat", "hotdog"], ["dog", "cat", "vet"], 3) == pytest.approx(2 / 3)
    assert recall(["dogs", "dog"], ["dog"], 5) == 1


def test_the_simple_baselines():
    text = "I was sad when the old oak tree fell, and it hit my gazebo."
    assert baselines.rarest_words(text).words[0] == "gazebo"
    assert baselines.lexicon_words(text).words[0] == "sad"
    assert baselines.rake_words(text).words[:4] == ["old", "oak", "tree", "fell"]


def test_coverage_counts_each_cause_once_in_any_inflection():
    assert coverage("Losing your job, the job you lost.", ["lost", "my", "job", "rent"]) == 2
    assert distinct_2(["that is hard", "that is good"]) == 0.75


def test_an_interval_is_as_wide_as_the_normal_one():
    estimate = mean_with_interval([0, 1] * 200, seed=0)
    assert list(estimate.values()) == pytest.approx([0.5, 0.451, 0.549], abs=0.01)


def test_the_cause_table_has_every_method(evaluating, made_up):
    result = evaluate_causes(evaluating, "test", made_up, None, None, None)
    assert list(result["methods"]) == list(METHODS)
    for name in ("default", "gee_paper"):
        row = result["methods"][name]
        assert (row["recall"]["5"], row["emotion"]["5"]) == (1, 1)
        assert 1 < row["perplexity"] < 50
    assert result["methods"]["default"]["recall"]["1"] == 0.5
    assert "n = 2" in describe_causes(result)


def test_the_reply_table_has_every_speaker(evaluating, made_up, monkeypatch):
    monkeypatch.setattr(replies, "_emotion_composer", lambda models, data: models.composer)
    result = replies.evaluate_replies(evaluating, "test", made_up, 1, made_up / "replies.jsonl")
    rows = [row for row in read_lines(made_up / "replies.jsonl") if row["cases"] == "emocause"]
    assert [row["system"] for row in rows] == list(replies.SYSTEMS)
    assert result["sets"]["emocause"]["systems"]["Focused S1"]["coverage"]["value"] == rows[-1]["coverage"] >= 1
    assert len(list((made_up / "cache/evaluation").iterdir())) == len(FILES)
    assert "held-out EPITOME pairs" in replies.describe_replies(result)


@pytest.mark.data
def test_valid_is_reported_on_the_half_that_chose_no_weights(data):
    (reported, about), (tuned, _) = (choose_situations("valid", data, half, None, 0) for half in (None, "tune"))
    assert about["half"] == "report"
    assert min(len(reported), len(tuned)) > 1700
    assert not {item.text for item in reported} & {item.text for item in tuned}


def test_rare_ratings_are_repeated_for_training_and_common_ones_are_not():
    def rated(zeros, twos):
        return [Labelled((str(at),), 0 if at < zeros else 2) for at in range(zeros + twos)]

    assert [item.label for item in epitome.balanced(rated(12, 2))].count(2) == 8
    assert epitome.balanced(rated(6, 5)) == rated(6, 5)
