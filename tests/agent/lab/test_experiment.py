"""On made-up data the right models learn, and the others do not."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from agent.lab.experiment.folds import Design, make_folds, predict_fold
from agent.lab.experiment.training import PRESETS, Example, Fold, crop
from agent.lab.experiment.votes import fleiss_kappa, majority, read_votes
from agent.lab.experiment.word_categories import WordCategories
from agent.lab.figures.intervals import f1_intervals
from perception.opportunity import LABELS
from perception.opportunity.calibration import Calibration
from perception.opportunity.metrics import Confusion
from perception.opportunity.signals import Signals

DESIGNS = {
    "words": Design(text=True),
    "voice": Design(audio=True),
    "face": Design(face=True),
    "static": Design(True, True, True, "static"),
    "rnn": Design(True, True, True, "rnn"),
}
PRESET = replace(PRESETS["quick"], epochs=6, learning_rate=5e-3, audio_stack=10)
STEPS = 6


def made_up(cue):
    """Voice and face each step through three states. `cue` says what, if anything, gives the label away."""
    rng, examples = np.random.default_rng(0), []
    for index in range(750):
        label = int(rng.integers(3))
        voice, face = rng.integers(3, size=(2, STEPS))
        if cue in ("voice", "everywhere"):
            voice[:] = label
        if cue in ("face", "everywhere"):
            face[:] = label
        if cue == "timing":
            # Both go round the same cycle from a random start, and the label is how far the face lags.
            voice = (rng.integers(3) + np.arange(STEPS)) % 3
            face = (voice - label) % 3
        audio = np.eye(3)[voice][:, None] + rng.normal(0, 0.3, (STEPS, 20, 3))
        seen, present = np.eye(3)[face] + rng.normal(0, 0.1, (STEPS, 3)), np.ones(STEPS, bool)
        text = torch.tensor(rng.normal(0, 0.3, 3) + np.eye(3)[label] * (cue == "everywhere"), dtype=torch.float32)
        signals = Signals(audio.astype(np.float32), present, seen.astype(np.float32), present)
        examples.append(Example(str(index % 50), LABELS[label], text, signals))
    return examples


def scores(examples):
    fold = make_folds([example.person for example in examples], 3, seed=0)[0]
    truths = [examples[row].label for row in fold.test]
    return {
        name: Confusion.of(truths, predict_fold(design, examples, fold, PRESET, 0, "cpu")).micro_f1
        for name, design in DESIGNS.items()
    }


@pytest.mark.parametrize(
    ("cue", "learners"),
    [("voice", {"voice", "static", "rnn"}), ("face", {"face", "static", "rnn"}), ("timing", {"rnn"})],
)
def test_only_the_models_that_can_see_the_cue_learn_it(cue, learners):
    for name, f1 in scores(made_up(cue)).items():
        assert f1 > 0.9 if name in learners else f1 < 0.45, (name, f1)


def test_with_shuffled_labels_all_are_at_chance():
    examples = made_up("everywhere")
    labels = random.Random(0).sample([example.label for example in examples], len(examples))
    shuffled = scores([replace(example, label=label) for example, label in zip(examples, labels, strict=True)])
    assert all(0.22 < f1 < 0.45 for f1 in shuffled.values()), shuffled


def test_unanimous_labels_outweigh_more_numerous_doubtful_ones():
    # In two situations that look alike, 40% of labels are unanimous and the rest say the opposite.
    examples = [
        Example(
            str(index % 400), LABELS[(index % 2) ^ (index % 10 >= 4)], torch.eye(2)[index % 2], None, index % 10 < 4
        )
        for index in range(4000)
    ]
    for weight, expected in ((1, ["positive", "negative"]), (4, ["negative", "positive"])):
        preset = replace(PRESET, epochs=1, batch_size=128, unanimous_weight=weight)
        assert predict_fold(DESIGNS["words"], examples, Fold(range(2, 4000), [0, 1]), preset, 0, "cpu") == expected


def test_no_participant_is_in_two_folds():
    people = [str(index % 23) for index in range(200)]
    folds = make_folds(people, 10, seed=0)
    assert sorted(row for fold in folds for row in fold.test) == list(range(200))
    assert sum(len({people[row] for row in fold.test}) for fold in folds) == 23
    assert not any({people[row] for row in fold.train} & {people[row] for row in fold.test} for fold in folds)
    with pytest.raises(ValueError, match="fewer --folds"):
        make_folds(people[:5], 10, seed=0)


def test_the_papers_preset_crops_in_the_middle_for_evaluation():
    steps = np.arange(550, dtype=np.float32)[:, None]
    signals = Signals(np.zeros((550, 20, 0), np.float32), np.zeros(550, bool), steps, np.ones(550, bool))
    assert crop(signals, PRESETS["paper"].crop_s, None).face[[0, -1], 0].tolist() == [50, 499]
    assert len(crop(signals, PRESETS["quick"].crop_s, random.Random(0))) == 550


def test_intervals_resample_people_and_not_instances():
    truths, predictions = ["none"] * 400, ["none"] * 200 + ["negative"] * 200
    few = f1_intervals([str(row // 100) for row in range(400)], truths, predictions, 0)["micro_interval"]
    many = f1_intervals([str(row) for row in range(400)], truths, predictions, 0)["micro_interval"]
    assert few == [0, 1]
    assert many == pytest.approx([0.45, 0.55], abs=0.01)


@pytest.mark.parametrize("people", ["a", "abc"])
def test_people_who_are_alike_give_an_interval_that_is_the_score_itself(people):
    truths, predictions = ["negative", "negative", "none", "none"], ["negative", "none", "none", "none"]
    figures = Confusion.of(truths, predictions).figures()
    intervals = f1_intervals(sorted(people * 4), truths * len(people), predictions * len(people), 0)
    assert intervals == {f"{kind}_interval": [figures[f"{kind}_f1"]] * 2 for kind in ("micro", "macro")}


def test_fleiss_kappa_on_a_worked_example():
    # Agreement is (1 + 1/3 + 1 + 1/3) / 4, and chance is 1/2.
    assert fleiss_kappa(["aaa", "aab", "bbb", "abb"]) == pytest.approx(1 / 3)
    assert fleiss_kappa(["aa", "b"]) is None
    assert (majority("aabbc"), majority("aaabc")) == (None, "a")


def test_votes_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("Ratings\nRater;Interview;Instance;Label\nA;300;2;Negative\n\nB;300;2;none\n", encoding="utf-16")
    assert read_votes(path) == {("300", 2): ["negative", "none"]}
    path.write_text("interview,instance,label\n300,2,sad\n")
    with pytest.raises(ValueError, match="line 2: the label 'sad'"):
        read_votes(path)


def test_a_liwc_dictionary_with_stems(tmp_path):
    (tmp_path / "a.dic").write_text("%\n1\tsad\n2\twork\n%\ncry*\t1\njob\t2\nunemploy*\t1\t2\nkind of\t1\n")
    shares = WordCategories.from_liwc(tmp_path / "a.dic").shares("Crying, unemployed, kind job")
    assert shares == {"sad": 0.5, "work": 0.5}


def test_more_precision_needs_a_higher_threshold():
    calibration = Calibration(1, 0.5, [[0.5, 0.8], [0.7, 0.9], [0.9, 0.97]])
    assert [calibration.threshold_for(wanted) for wanted in (0.85, 0.95)] == [0.7, 0.9]
    with pytest.raises(ValueError, match=r"at most 0\.97"):
        calibration.threshold_for(0.99)
