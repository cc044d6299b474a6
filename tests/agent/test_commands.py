import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from agent.commands import main as cli
from agent.settings.paths import SHIPPED_SPEAKERS, SHIPPED_WEIGHTS

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(harken, monkeypatch, capsys):
    """The command line, on the models that are already loaded unless it changes a setting."""
    fresh = cli.Harken
    monkeypatch.setattr(cli, "Harken", lambda config, sets: fresh(config, sets) if config or sets else harken)

    def run(*arguments):
        try:
            status = cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_respond_answers_each_line_on_its_own(run, tmp_path):
    texts = [
        "I was laid off last month and I can't pay the rent",
        "I live in Denver, near the station.",
        "I want to die.",
    ]
    lines = [json.dumps({"id": number, "text": text}) for number, text in enumerate([*texts, texts[0], ""])]
    (tmp_path / "in.jsonl").write_text("\r\n\r\n".join(lines), encoding="utf-16")
    status, out, _ = run("respond", "--input", tmp_path / "in.jsonl")
    loss, home, risk, again, nothing = map(json.loads, out.splitlines())
    assert status == 0
    assert loss["reply"]["text"].startswith("I'm sorry to hear that. ")
    assert {"laid", "rent"} & set(loss["reply"]["text"].rstrip(".").split())
    assert len(loss["distractors"]) == 1
    assert again["reply"]["text"] == loss["reply"]["text"]
    assert (home["action"], home["reply"], home["causes"]) == ("next_question", None, None)
    assert (risk["action"], risk["reply"]["source"], risk["focus"]) == ("crisis", "script", None)
    assert nothing["action"] == "repeat"


@pytest.mark.parametrize(("speaker", "distractors"), [("base", 0), ("plain", 1)])
def test_always_replies_with_the_chosen_speaker(run, speaker, distractors):
    record = json.loads(run("respond", "I take the bus.", "--always", "--speaker", speaker)[1])
    assert (record["opportunity"]["label"], record["action"]) == ("none", "empathize")
    assert len(record["distractors"]) == distractors


def test_always_does_not_pass_over_risk(run):
    assert json.loads(run("respond", "I want to die.", "--always")[1])["action"] == "crisis"


def test_a_text_without_words_has_no_causes(run):
    assert json.loads(run("causes", "... um")[1]) == {"emotion": None, "emotions": [], "causes": []}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["respond"], "give either a text"),
        (["respond", "x" * 20_001], "over the limit"),
        (["respond", "hi", "--set", "alpha"], "key=value"),
        (["respond", "hi", "--set", "reply.alpha=high"], "reply.alpha"),
        (["respond", "hi", "--config", "absent.toml"], "absent.toml cannot be read"),
        (["causes", "--input", "bad.jsonl"], "line 2: text is missing"),
        (["causes", "hi", "--set", "weights.gee=absent"], "weights.gee"),
        (["replay", "absent", "--out", "out"], "absent does not exist"),
        (["replay", ".", "--out", "out"], "holds no interview"),
        (["report", "."], "holds no interview logs"),
        (["train", "gee", "--data", "."], "empatheticdialogues does not exist"),
        (["eval", "causes", "--methods", "magic"], "no method called magic"),
        (["eval", "causes", "--split", "bad.jsonl"], "is not EmoCause's list"),
        (["eval", "replies", "--out", "bad.jsonl"], "already exists"),
        (["dance"], "invalid choice"),
    ],
    ids=lambda value: "",
)
def test_a_mistake_gets_one_sentence(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.jsonl").write_text('{"text": "fine"}\n{"txet": "oops"}\n')
    status, out, error = run(*arguments)
    assert status != 0
    assert (out, error.count("\n")) == ("", 1)
    assert message in error


def test_a_sample_is_never_written_over(run, sample):
    assert "already exists" in run("sample", sample.parent)[2]


def test_help_loads_no_model_library():
    code = "import sys, agent.commands.main; print({'torch', 'numpy', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_shipped_weights_are_small_and_each_has_a_card():
    assert (
        sum(
            file.stat().st_size
            for folder in {path.parent for path in SHIPPED_WEIGHTS.values()}
            for file in folder.iterdir()
        )
        < 60e6
    )
    for path in [*SHIPPED_WEIGHTS.values(), *SHIPPED_SPEAKERS]:
        assert json.loads(path.with_suffix(".card.json").read_text()).keys() >= {
            "base",
            "data",
            "command",
            "seed",
            "figures",
        }


def test_the_wheel_carries_its_files_inside_its_three_packages(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"agent", "dialogue", "perception"}
    assert {"agent/config/default.toml", "agent/web_client/index.html"} <= names
    assert {path.relative_to(ROOT).as_posix() for path in SHIPPED_WEIGHTS.values()} <= names


def test_the_detector_meets_its_target_on_interview_answers(harken):
    (result,) = harken.evaluate_detector([ROOT / "dialogue/data/cases/interview.jsonl"])
    assert result["micro_f1"] >= 0.84


@pytest.mark.data
def test_the_detector_keeps_its_figure_on_real_speech(harken, data):
    (result,) = harken.evaluate_detector([data / "cases/spoken.jsonl"])
    assert result["micro_f1"] >= 0.85  # A floor against regressions. docs/results.md has the figure and the aim.


@pytest.mark.data
def test_no_call_of_the_spoken_cases_is_trained_on(data):
    from agent.lab.data.switchboard import read_labelled_turns
    from tests.support import read_lines

    trained = {f"swda:{turn.call}" for turn in read_labelled_turns(data / "switchboard/conversations.zip")}
    assert not trained & {case["source"] for case in read_lines(data / "cases/spoken.jsonl")}
