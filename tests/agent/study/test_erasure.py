import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from agent import Harken
from agent.commands.sample import write_wav
from agent.records.log import InterviewLog
from agent.replay.driver import respond
from agent.study.erasure import code_digest, mark_withdrawn
from perception.speech.transcription import Transcript
from tests.agent.live.lab import open_lab, until
from tests.support import quiet, stand_in_models

CODE = "AB01-CD23-EF45-GH67"


def log_interview(out, name, word, code=CODE, days_old=0, promised_days=None, mode="live"):
    started = (datetime.now(UTC) - timedelta(days=days_old)).isoformat()
    facts = {"mode": mode, "withdrawal_sha256": code_digest(code), "started_at": started}
    models, log = stand_in_models(), InterviewLog(out / name, facts | {"consent": {"retention_days": promised_days}})
    record = respond(models, models.settings, models.settings.load_protocol(), None, f"I lost my {word}", False)
    record["reply"]["text"] = "I am sorry."
    log.event("turn", record=record | {"interview": name, "start_s": 1.0, "end_s": 3.0})
    log.close("completed")
    return log.folder


def holding(root, word):
    return {path.name for path in root.rglob("*") if path.is_file() and word.encode() in path.read_bytes()}


@pytest.fixture
def keeper(tmp_path):
    keeper = Harken()
    keeper._models = stand_in_models({"replay.cache": True, "cache": tmp_path / "cache"}, face_kind=None)
    keeper._models.transcriber = type(
        "Ears", (), {"transcribe": lambda self, samples: Transcript("I lost my kettle")}
    )()
    return keeper


def test_withdrawal_reaches_every_copy_and_nobody_elses_words(keeper, speak, tmp_path):
    out, replays = tmp_path / "out", tmp_path / "replays"
    folder = log_interview(out, "20260101-a", "kettle")
    log_interview(out, "20260101-b", "trumpet", "another code")
    write_wav(folder / "participant.wav", np.concatenate([quiet(1), speak("I lost my kettle."), quiet(2)]))
    assert not any(outcome["error"] for outcome in keeper.replay([out, folder / "participant.wav"], replays))
    for run in (out, replays):
        keeper.report(run)
        for kind in ("csv", "participants", "transcript", "elan", "praat"):
            keeper.export(run, format=kind)
    keeper.export(out, tmp_path / "ratings", format="ab", compare=replays)
    assert holding(tmp_path, "kettle") >= {"index.json", "ab_sheet.csv", "turns.csv", "report.html", "turns.jsonl"}
    theirs = holding(tmp_path, "trumpet")

    assert keeper.withdraw(out, " abo1 cd23ef45-gh67") == {"interview": "20260101-a", "left": []}
    assert not holding(tmp_path, "kettle")
    assert holding(tmp_path, "trumpet") == theirs - {"report.html"}
    with pytest.raises(ValueError, match="no interview"):
        keeper.withdraw(out, CODE)


@pytest.mark.parametrize("how", ["withdraw", "expire"])
def test_copies_are_found_after_a_move_a_rename_and_a_torn_note(keeper, tmp_path, how):
    folder = log_interview(tmp_path / "out", "20260101-a", "kettle", days_old=9, promised_days=7)
    (folder / "copies.jsonl").write_text('{"schema": 1, "ki')
    folder.rename(folder.with_name("renamed"))
    for kind in ("csv", "transcript", "participants"):
        keeper.export(tmp_path / "out", tmp_path / "out/sheets", format=kind)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    keeper.withdraw(moved, CODE) if how == "withdraw" else keeper.expire(moved)
    assert not holding(tmp_path, "kettle")
    assert holding(tmp_path, "renamed") == ({"participants.csv"} if how == "expire" else set())


def test_a_withdrawal_that_a_crash_cut_off_is_finished(keeper, tmp_path):
    mark_withdrawn(log_interview(tmp_path, "20260101-a", "kettle"))
    keeper.expire(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_sheet_that_was_reshaped_is_named_and_left_alone(keeper, tmp_path):
    log_interview(tmp_path, "20260101-a", "kettle")
    (sheet,) = keeper.export(tmp_path)
    sheet.write_bytes(edited := sheet.read_bytes().replace(b",", b";"))
    assert keeper.withdraw(tmp_path, "20260101-a")["left"] == [str(sheet)]
    assert sheet.read_bytes() == edited


@pytest.mark.parametrize(("setting", "kept"), [(0, {"new", "old", "replayed"}), (30, {"new", "replayed"})])
def test_retention_follows_the_setting_and_what_each_person_was_told(tmp_path, setting, kept):
    log_interview(tmp_path, "new", "hat", days_old=29)
    log_interview(tmp_path, "old", "hat", days_old=31)
    log_interview(tmp_path, "promised", "hat", days_old=8, promised_days=7)
    log_interview(tmp_path, "replayed", "hat", days_old=400, mode="replay")
    Harken(overrides={"study.retention_days": setting}).expire(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == kept


async def test_a_server_expires_old_interviews_and_ends_one_that_a_command_deletes(tmp_path):
    old = log_interview(tmp_path, "old", "hat", days_old=2)
    async with open_lab(tmp_path, {"study.retention_days": 1}) as lab:
        await until(lambda: not old.exists())
        visitor = await lab.participant(recording=True)
        assert json.loads((tmp_path / visitor.name / "interview.json").read_text())["consent"]["retention_days"] == 1
        Harken().withdraw(tmp_path, visitor.keys["code"])
        await visitor.expect("ended", how="the participant withdrew")
    assert not list(tmp_path.iterdir())
