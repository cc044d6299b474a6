import asyncio
import csv
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from agent import Harken
from agent.commands.main import main
from agent.commands.sample import write_wav
from agent.records.log import InterviewLog
from agent.records.reading import read_run
from agent.replay.driver import respond
from agent.study.erasure import code_digest, mark_withdrawn
from agent.study.plan import Study
from perception.speech.transcript import Transcript
from tests.agent.live.lab import open_lab, until
from tests.support import quiet, stand_in_models

CODE = "AB01-CD23-EF45-GH67"


def log_interview(out, name, word, code=CODE, days_old=0, promised_days=None, mode="live", **more):
    started = (datetime.now(UTC) - timedelta(days=days_old)).isoformat()
    facts = {"mode": mode, "withdrawal_sha256": code_digest(code), "started_at": started} | more
    models, log = stand_in_models(), InterviewLog(out / name, facts | {"consent": {"retention_days": promised_days}})
    record = respond(models, models.settings, models.settings.load_protocol(), None, f"I lost my {word}", False)
    record["reply"]["text"] = "I am sorry."
    log.event("turn", record=record | {"interview": name, "start_s": 1.0, "end_s": 3.0})
    log.close("completed")
    return log.folder


def folders(out):
    return {path.name for path in out.glob("*/")}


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


def test_a_withdrawal_that_a_crash_cut_off_is_never_exported_and_is_finished(keeper, tmp_path):
    mark_withdrawn(log_interview(tmp_path, "20260101-a", "kettle"))
    log_interview(tmp_path, "20260101-b", "trumpet")
    (tmp_path / "20260101-c").mkdir()
    mark_withdrawn(tmp_path / "20260101-c")
    assert "kettle" not in keeper.export(tmp_path)[0].read_text() + keeper.report(tmp_path).read_text()
    keeper.expire(tmp_path)
    assert folders(tmp_path) == {"20260101-b", "exports"}


def test_someone_who_withdraws_during_an_export_is_not_in_it(keeper, tmp_path, monkeypatch):
    def read_then_withdraw(run):
        interviews = read_run(run)
        keeper.withdraw(run, "20260101-a")
        return interviews

    log_interview(tmp_path, "20260101-a", "kettle")
    log_interview(tmp_path, "20260101-b", "trumpet")
    monkeypatch.setattr("agent.records.export.read_run", read_then_withdraw)
    keeper.export(tmp_path)
    assert not holding(tmp_path, "kettle")
    assert "turns.csv" in holding(tmp_path, "trumpet")


def test_withdrawals_at_once_leave_nobodys_words(keeper, tmp_path):
    for number in range(9):
        log_interview(tmp_path, f"20260101-{number}", "kettle" if number else "trumpet", participant=f"Q{number}")
    keeper.export(tmp_path)
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda number: keeper.withdraw(tmp_path, f"Q{number}"), range(1, 9)))
    assert not any(result["left"] for result in results)
    assert not holding(tmp_path, "kettle")
    assert "turns.csv" in holding(tmp_path, "trumpet")


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_sheet_is_cleared_as_it_was_saved_even_with_a_nul(keeper, tmp_path, delimiter, encoding):
    log_interview(tmp_path, "20260101-a", "kettle")
    log_interview(tmp_path, "20260101-b", "trumpet")
    (sheet,) = keeper.export(tmp_path)
    rows = ["My notes", "interview,text", '20260101-a,"kettle\nlid"', '20260101-b,"caf\0é\nlid",aside']
    saved = [f"{row}\r\n".replace(",", delimiter) for row in rows]
    sheet.write_bytes("".join(saved).encode(encoding))
    assert keeper.withdraw(tmp_path, "20260101-a")["left"] == []
    assert sheet.read_bytes() == "".join(saved[:2] + saved[3:]).encode(encoding)


@pytest.mark.parametrize("finish", [CODE, "P001", None])
def test_a_sheet_that_cannot_be_cleared_is_named_and_cleared_later(keeper, tmp_path, finish):
    log_interview(tmp_path, "20260101-a", "kettle", participant="P001")
    (sheet,) = keeper.export(tmp_path, tmp_path / "elsewhere")
    whole = sheet.read_bytes()
    sheet.write_bytes(edited := whole.replace(b"interview", b"case"))
    for _ in range(2):
        assert keeper.withdraw(tmp_path, "P001")["left"] == [str(sheet)]
    assert (sheet.read_bytes(), holding(tmp_path, "kettle")) == (edited, {"turns.csv"})
    sheet.write_bytes(whole)
    keeper.withdraw(tmp_path, finish) if finish else keeper.expire(tmp_path)
    assert not holding(tmp_path, "kettle") | holding(tmp_path, "20260101-a")


def test_an_earlier_table_of_participants_keeps_the_dropout_as_a_new_one_would(keeper, tmp_path):
    Study.create(tmp_path, 1, ["stock"], None)
    log_interview(tmp_path, "20260101-a", "kettle", participant="P001", condition="stock")
    (earlier,) = keeper.export(tmp_path, format="participants")
    keeper.withdraw(tmp_path, "P001")
    (later,) = keeper.export(tmp_path, tmp_path / "later", format="participants")
    assert earlier.read_bytes() == later.read_bytes()
    assert [row["status"] for row in csv.DictReader(earlier.read_text().splitlines())] == ["withdrawn"]


@pytest.mark.parametrize(("setting", "kept"), [(0, {"new", "old", "replayed"}), (30, {"new", "replayed"})])
def test_retention_follows_the_setting_and_what_each_person_was_told(tmp_path, setting, kept):
    log_interview(tmp_path, "new", "hat", days_old=29)
    log_interview(tmp_path, "old", "hat", days_old=31)
    log_interview(tmp_path, "promised", "hat", days_old=8, promised_days=7)
    log_interview(tmp_path, "replayed", "hat", days_old=400, mode="replay")
    Harken(overrides={"study.retention_days": setting}).expire(tmp_path)
    assert folders(tmp_path) == kept


async def test_a_server_expires_old_interviews_and_ends_one_that_a_command_deletes(tmp_path):
    old = log_interview(tmp_path, "old", "hat", days_old=2)
    async with open_lab(tmp_path, {"study.retention_days": 1}) as lab:
        await until(lambda: not old.exists())
        visitor = await lab.participant(recording=True)
        assert json.loads((tmp_path / visitor.name / "interview.json").read_text())["consent"]["retention_days"] == 1
        await asyncio.to_thread(Harken().withdraw, tmp_path, visitor.keys["code"])
        await visitor.expect("ended", how="the participant withdrew")
    assert not folders(tmp_path)


async def test_commands_reach_an_open_console_and_a_new_one_gets_no_withdrawn_words(tmp_path):
    link = Study.create(tmp_path, 1, ["stock"], None).plan.links[0]
    async with open_lab(tmp_path) as lab:
        operator, visitor = await lab.operator(), await lab.participant(link=link.token)
        await visitor.answer("I lost my kettle")
        assert main(["correct", str(tmp_path), "P001", "1", "none"]) == 0
        await operator.event("correction", label="none")
        await visitor.leave()
        assert main(["correct", str(tmp_path / "p001"), "1", "positive"]) == 0
        await operator.event("correction", label="positive")
        assert json.dumps(operator.messages).count('"event": "correction"') == 2
        Harken().withdraw(tmp_path, "P001")
        late = await lab.operator()
        await late.expect("alerts")
        assert "kettle" not in json.dumps(late.messages)
        await operator.expect("forget", interview=visitor.name)
