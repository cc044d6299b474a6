"""From a made-up corpus to the paper's table, and to a checkpoint that replay loads."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from agent import Harken
from agent.commands.sample import write_wav
from agent.lab.experiment.paper_table import describe_table
from perception.opportunity import LABELS
from perception.opportunity.checkpoint import read_declaration
from perception.recordings.face_features import COLUMNS_BY_KIND
from tests.support import RATE, dialogue, quiet, read_lines, transcript_of

ANSWERS = {"negative": "my dog died", "positive": "i won a great prize", "none": "i take the bus"}
RESPONSES = {"negative": "E: i'm sorry", "positive": "E: awesome", "none": "E: i see"}
NUMBERS = range(700, 705)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Each label has its own words, loudness and smile. The ResNet features are in a second release."""
    root, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    for number in NUMBERS:
        folder, extended = root / f"woz/{number}_P", root / f"extended/{number}_P/features"
        folder.mkdir(parents=True)
        extended.mkdir(parents=True)
        labels = rng.permutation([0, 1, 2, 2])
        lines = [
            line for at in labels for line in (f"{ANSWERS[LABELS[at]]} {'today' * (number % 2)}", RESPONSES[LABELS[at]])
        ]
        (folder / f"{number}_TRANSCRIPT.csv").write_text(transcript_of(dialogue("E: how are you", *lines, start_s=0)))
        shown = np.concatenate([[2, 2], np.repeat(labels, 6)])  # A value a second.
        write_wav(folder / f"{number}_AUDIO.wav", quiet(26, 0.1) * np.repeat(1 + shown, RATE) * rng.uniform(0.9, 1))
        columns = COLUMNS_BY_KIND["clnf-au14-pose"]
        table = rng.normal(0, 0.1, (26 * 5, len(columns)))
        table[:, columns.index("au12_r")] += 3 * np.repeat(shown == 1, 5)
        rows = [f"{row / 5}, 1, " + ", ".join(f"{value:.3f}" for value in values) for row, values in enumerate(table)]
        for name in ("AUs", "pose"):
            (folder / f"{number}_CLNF_{name}.txt").write_text(
                "\n".join([", ".join(["timestamp, success", *columns]), *rows])
            )
        savemat(extended / f"{number}_CNN_ResNet.mat", {"feature": rng.random((26 * 30, 2048), np.float32)})
    return root


@pytest.fixture(scope="module")
def overrides(settings):
    # A small encoder that is here already stands in for BERT.
    return {"replay.cache": False, "models.corpus_text_encoder": settings.models.focus}


def test_the_table_marks_what_one_release_cannot_supply_and_resumes(corpus, overrides, tmp_path, monkeypatch):
    harken = Harken(overrides=overrides)
    results = harken.evaluate_on_corpus(corpus / "woz", out=tmp_path, folds=2, epochs=4)
    rows = {row["model"]: row for row in results["rows"]}
    assert (results["instances"], results["people"], len(rows)) == (20, 5, 9)
    assert [name for name, row in rows.items() if "unavailable" in row] == ["ResNet"]
    assert [rows[name]["micro_f1"] for name in ("VADER", "Majority class", "BERT")] == [1, 0.5, 1]
    assert (rows["RNN fusion"]["paper"], rows["RNN fusion"]["face"]) == (0.61, "clnf-au14-pose")
    assert next(effect for effect in results["anova"] if effect["group"] == "face")["feature"] == "au12_r"
    assert sum(effect["group"] == "voice" for effect in results["anova"]) > 10
    assert (tmp_path / "anova.png").read_bytes().startswith(b"\x89PNG")
    assert "not run: needs E-DAIC" in describe_table(results)

    monkeypatch.setattr("agent.lab.experiment.paper_table.predict_fold", lambda *arguments, **options: 1 / 0)
    assert harken.evaluate_on_corpus(corpus / "woz", out=tmp_path, folds=2, epochs=4) == results
    with pytest.raises(ValueError, match="another --out"):
        harken.evaluate_on_corpus(corpus / "woz", out=tmp_path, folds=2, epochs=5)


def test_raters_votes_with_both_releases_and_the_papers_preset(corpus, overrides, tmp_path):
    ballots = {1: ["none"] * 3, 2: ["negative", "negative", "none"], 3: list(LABELS), 99: ["none"] * 3}
    lines = [
        f"{number},{instance},{vote}" for number in NUMBERS for instance, votes in ballots.items() for vote in votes
    ]
    (tmp_path / "votes.csv").write_text("\n".join(["interview,instance,label", *lines]))
    results = Harken(overrides=overrides).evaluate_on_corpus(
        corpus, votes=tmp_path / "votes.csv", preset="paper", out=tmp_path / "out", folds=2, epochs=1
    )
    assert results["dropped_instances"] == {"no majority": 5, "no label": 5}
    assert (results["instances"], results["voted_instances_not_found_or_too_short"]) == (10, 5)
    assert not any("unavailable" in row for row in results["rows"])
    assert (results["rows"][-1]["paper"], results["rows"][-1]["face"]) == (0.71, "edaic-resnet")
    # Agreement is (1 + 1/3 + 0 + 1) / 4, and chance is (8² + 3² + 1²) / 12².
    assert "Fleiss' kappa: 0.14" in describe_table(results)


def test_a_trained_checkpoint_declares_itself_loads_by_one_setting_and_warns(corpus, overrides, tmp_path):
    weights = tmp_path / "ours.safetensors"
    card = Harken(overrides=overrides).train("detector", weights, corpus=corpus / "woz", epochs=8)
    declaration = read_declaration(weights)
    assert (declaration.audio_kind, declaration.face_kind) == ("mfcc39", "clnf-au14-pose")
    assert declaration.interviews == tuple(map(str, NUMBERS))
    assert json.loads(weights.with_suffix(".card.json").read_text()) == card

    ours = Harken(overrides={"replay.cache": False, "weights.detector": weights})
    scored = Harken(overrides=overrides).evaluate_on_corpus(corpus / "woz", checkpoint=weights)
    assert scored["trained_on"] == list(declaration.interviews)
    assert scored["rows"][0]["micro_f1"] > 0.9
    (outcome,) = ours.replay(corpus / "woz/700_P", tmp_path / "run")
    assert "trained on this interview" in outcome["notes"][-1]
    turns = read_lines(tmp_path / "run/700/turns.jsonl")
    assert all(turn["modalities"]["face"] for turn in turns)
    assert len({turn["opportunity"]["threshold"] for turn in turns}) > 1


def test_harkens_own_logs_train_a_detector_of_words(corpus, overrides, tmp_path):
    from agent.replay.batch import replay_all
    from perception.recordings.sources import find_sources
    from tests.support import stand_in_models

    list(replay_all(stand_in_models(), find_sources([corpus / "woz"]), tmp_path / "logs", False, 1, None))
    card = Harken(overrides=overrides).train("detector", tmp_path / "d.safetensors", corpus=tmp_path / "logs", epochs=8)
    assert card["features"] == {"audio": None, "face": None}
    assert card["figures"]["held_out_people"]["micro_f1"] == 1
