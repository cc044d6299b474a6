"""Files as releases wrote them. Never regenerate a fixture: add a folder when a format changes.

The interviews are made up, and the study's sound is left out. `pilot` is a locked study with a crisis, a
correction, a withdrawal and a killed interview, and `pilot_exports` is what its release made of it.
The detector was trained on nine made-up sentences.
"""

import csv
import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from agent import Harken
from agent.records.reading import read_run
from agent.settings.schema import load_settings
from agent.study.plan import Study
from tests.agent.live.lab import open_lab
from tests.support import PLAIN, read_lines

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures/format1"


@pytest.mark.parametrize("name", ["live", "replay", "study"])
def test_a_log_opens_whole_and_every_command_reads_it(harken, tmp_path, name):
    run = shutil.copytree(FIXTURES / name, tmp_path / name)
    (logged,) = read_run(run)
    stored = read_lines(logged.folder / "turns.jsonl")
    assert stored
    for line, record in zip(stored, logged.turns, strict=True):
        read = record.as_json()
        assert line.items() <= (read | {"risk": line["risk"]}).items()
        assert line["risk"].items() <= read["risk"].items()
        assert read["risk"]["level"] == ("clear" if line["risk"]["present"] else "none")
        jsonschema.validate(line, json.loads((ROOT / "docs/turn.schema.json").read_text()))
    assert logged.turns[0].question in harken.report(run).read_text(encoding="utf-8")
    for kind in ("csv", "participants", "transcript", "elan", "praat", "txt", "docx", "qdpx"):
        assert all(path.stat().st_size for path in harken.export(run, format=kind))
    (outcome,) = harken.replay(logged.folder, tmp_path / "again")
    assert (outcome["error"], outcome["turns"]) == (None, len(stored))


def test_a_study_keeps_its_links_and_its_recorded_features(harken, tmp_path):
    run = shutil.copytree(FIXTURES / "study", tmp_path / "study")
    study = Study(run)
    assert [study.status(link.participant) for link in study.plan.links] == ["used", "unused"]
    harken.replay(run, tmp_path / "again")
    assert read_run(tmp_path / "again")[0].turns[0].modalities.audio


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", ["csv", "participants"])
def test_a_study_exports_every_cell_that_its_release_did(tmp_path, kind):
    (path,) = Harken().export(shutil.copytree(FIXTURES / "pilot", tmp_path / "pilot"), format=kind)
    for then, now in zip(rows_of(FIXTURES / "pilot_exports" / path.name), rows_of(path), strict=True):
        assert list(then.items()) == list(now.items())[: len(then)]


def test_a_released_study_gets_topics_transcripts_and_a_report_of_its_arms(tmp_path):
    run = shutil.copytree(FIXTURES / "pilot", tmp_path / "pilot")
    assert all(row["topic"] and row["participant"] for row in rows_of(*Harken().export(run)))
    text = Harken().export(run, format="txt")[0].read_text(encoding="utf-8")
    assert "Operator: One moment, please.\n\nP001: I want to kill myself\n\nHarken: Thank you for telling me." in text
    assert all(part in Harken().report(run).read_text(encoding="utf-8") for part in ("Withdrew", "Corrected to"))


async def test_a_study_goes_on_with_its_unused_links_and_its_old_codes_still_withdraw(tmp_path):
    run = shutil.copytree(FIXTURES / "pilot", tmp_path / "pilot")
    stored, links = {path: path.read_bytes() for path in run.glob("*/*.json*")}, Study(run).plan.links
    async with open_lab(run) as lab:
        assert (await lab.refusal(link=links[0].token))["code"] == "link"
        await (await lab.participant(link=links[3].token)).leave()
    assert all(path.read_bytes() == content for path, content in stored.items())
    assert Harken().withdraw(run, "31K7-5FK7-KXEM-RRXV")["left"] == []
    assert [Study(run).status(link.participant) for link in links] == ["withdrawn", "withdrawn", "used", "used"]


def test_a_checkpoint_gives_the_probabilities_that_it_gave():
    harken = Harken(overrides=PLAIN | {"weights.detector": FIXTURES / "detector.safetensors"})
    chances = harken.respond("i take the bus")["opportunity"]["probabilities"]
    assert chances == pytest.approx({"negative": 0.114, "positive": 0.045, "none": 0.842}, abs=0.03)


def test_settings_and_a_protocol_load_and_gain_the_shipped_consent(protocol):
    settings = load_settings(FIXTURES / "settings.toml", {"interview.protocol": FIXTURES / "protocol.toml"})
    old = settings.load_protocol()
    assert (len(old.topics), old.consent, old.debrief) == (12, protocol.consent, protocol.debrief)
    assert "nine eight eight" in " ".join(old.crisis.script)
    assert not any(character.isdigit() for character in str((old.crisis.emergency, old.crisis.self_harm)))
