"""Files as releases wrote them. Never regenerate a fixture: add a folder when a format changes.

The interviews are made up, and the study's sound is left out. The detector was trained on nine made-up sentences.
"""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from agent import Harken
from agent.records.reading import read_run
from agent.replay.interview import replay_interview
from agent.settings.schema import load_settings
from agent.study.plan import Study
from perception.recordings.sources import find_sources
from tests.support import dialogue, read_lines, stand_in_models, transcript_of

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures/format1"
RELEASED_FINGERPRINT = "522f4bf807b92334d026072e3f707da625bad9880d26a5714a65561e65b07671"


@pytest.mark.parametrize("name", ["live", "replay", "study"])
def test_a_log_opens_whole_and_every_command_reads_it(harken, tmp_path, name):
    run = shutil.copytree(FIXTURES / name, tmp_path / name)
    (logged,) = read_run(run)
    stored = read_lines(logged.folder / "turns.jsonl")
    assert stored
    for line, record in zip(stored, logged.turns, strict=True):
        assert line.items() <= record.as_json().items()
        jsonschema.validate(line, json.loads((ROOT / "docs/turn.schema.json").read_text()))
    assert logged.turns[0].question in harken.report(run).read_text(encoding="utf-8")
    for kind in ("csv", "participants", "transcript", "elan", "praat"):
        assert all(path.stat().st_size for path in harken.export(run, format=kind))
    (outcome,) = harken.replay(logged.folder, tmp_path / "again")
    assert (outcome["error"], outcome["turns"]) == (None, len(stored))


def test_a_study_keeps_its_links_and_its_recorded_features(harken, tmp_path):
    run = shutil.copytree(FIXTURES / "study", tmp_path / "study")
    study = Study(run)
    assert [study.status(link.participant) for link in study.plan.links] == ["used", "unused"]
    harken.replay(run, tmp_path / "again")
    assert read_run(tmp_path / "again")[0].turns[0].modalities.audio


def test_a_checkpoint_gives_the_probabilities_that_it_gave():
    harken = Harken(overrides={"weights.detector": FIXTURES / "detector.safetensors"})
    chances = harken.respond("i take the bus")["opportunity"]["probabilities"]
    assert chances == pytest.approx({"negative": 0.114, "positive": 0.045, "none": 0.842}, abs=0.03)


def test_settings_and_a_protocol_load_and_gain_the_shipped_consent(protocol):
    settings = load_settings(FIXTURES / "settings.toml", {"interview.protocol": FIXTURES / "protocol.toml"})
    old = settings.load_protocol()
    assert (len(old.topics), old.consent, old.debrief) == (12, protocol.consent, protocol.debrief)


def test_a_finished_replay_is_still_known_as_the_same_run(tmp_path):
    (tmp_path / "300_P").mkdir()
    (tmp_path / "300_P/300_TRANSCRIPT.csv").write_bytes(transcript_of(dialogue("E: how are you", "i lost it")).encode())
    replay_interview(stand_in_models(), find_sources([tmp_path / "300_P"])[0], tmp_path / "run", asr=False)
    assert read_run(tmp_path / "run")[0].facts["replay"]["fingerprint"] == RELEASED_FINGERPRINT
