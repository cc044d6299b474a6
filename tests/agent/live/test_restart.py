"""A server that dies and is started again, and the alerts that must reach someone whatever happens."""

import asyncio
import json
import shutil
import sys
import threading
import wave
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from agent import Harken
from agent.commands.doctor import Doctor
from agent.live.dashboard import Dashboard
from agent.live.service import Service
from agent.records.reading import read_run
from agent.settings.schema import load_settings
from tests.agent.live.kills import RISK, survive_kills
from tests.agent.live.lab import ORDINARY, open_lab, until
from tests.support import RATE


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
async def test_kills_at_random_moments_lose_nothing(tmp_path, protocol):
    await survive_kills(tmp_path, protocol, kills=5, seed=1)


async def as_a_kill_leaves_it(tmp_path, *answers, **consent):
    async with open_lab(tmp_path / "first") as lab:
        visitor = await lab.participant(**consent)
        for text in answers:
            await visitor.answer(text)
        await asyncio.sleep(0.2)
        shutil.copytree(lab.out, tmp_path / "out")
    return visitor, tmp_path / "out"


async def test_it_goes_on_at_the_same_question_and_into_the_same_recording(tmp_path, protocol):
    first, out = await as_a_kill_leaves_it(tmp_path, ORDINARY, recording=True)
    with (out / first.name / "events.jsonl").open("ab") as journal:
        journal.write(b'{"schema": 1, "at": "20' + bytes(500))
    async with open_lab(out) as lab:
        again = await lab.participant(resume=first.keys["resume"])
        await again.expect("caption", text=protocol.topics[1].question)
        await again.asked()
        await again.answer(ORDINARY)
        await again.leave()
    logged = lab.logged(first)
    assert [turn.question for turn in logged.turns] == [topic.question for topic in protocol.topics[:2]]
    with wave.open(str(logged.folder / "participant.wav")) as sound:
        assert sound.getnframes() / RATE >= logged.turns[1].end_s > logged.turns[0].end_s


async def test_one_that_was_left_long_ago_is_closed_as_cut_short(tmp_path):
    first, out = await as_a_kill_leaves_it(tmp_path, ORDINARY)
    async with open_lab(out, {"server.pause_s": 0.001}) as lab:
        await until(lambda: not lab.service.interviews)
    assert (lab.logged(first).facts["ended"]["how"], len(lab.logged(first).turns)) == ("cut short", 1)


async def test_a_second_server_on_the_folder_leaves_a_running_interview_alone(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        await lab.participant()
        second = Service(lab.service.models, lab.service.protocol, lab.out, None)
        second.take_up_unfinished()
        assert not second.interviews
        assert "running" in Harken().report(lab.out).read_text(encoding="utf-8")


async def test_an_alert_sounds_after_each_restart_until_it_is_acknowledged(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        await (await lab.participant()).answer(RISK)
    async with open_lab(lab.out) as lab:
        operator = await lab.operator()
        alerts = (await operator.expect("alerts"))["alerts"]
        assert [alert["kind"] for alert in alerts] == ["crisis", "left"]
        await operator.send("acknowledge", alert=alerts[0]["alert"])
        await operator.expect("alerts", lambda message: len(message["alerts"]) == 1)
    next(lab.out.glob("*/interview.json")).write_bytes(b"")
    async with open_lab(lab.out) as lab:
        assert [alert["kind"] for alert in lab.service.dashboard.alerts.values()] == ["left"]


@pytest.mark.parametrize("damaged", ["turns.jsonl", "events.jsonl", "interview.json"])
async def test_a_damaged_log_is_named_and_read_stops_nothing_and_can_be_withdrawn(tmp_path, caplog, damaged):
    async with open_lab(tmp_path / "out") as lab:
        visitors = [await lab.participant(), await lab.participant()]
        for visitor in visitors:
            for _ in range(2):
                await visitor.answer(ORDINARY)
            await visitor.leave()
    path, harken = lab.out / visitors[0].name / damaged, Harken()
    path.write_bytes(b"" if damaged == "interview.json" else path.read_bytes()[:-30] + bytes(4096))
    assert [len(logged.turns) for logged in read_run(lab.out)] == [2, 2]
    assert visitors[0].name in caplog.text
    assert damaged in harken.report(lab.out).read_text(encoding="utf-8")
    for kind in ("csv", "participants", "transcript", "elan", "praat"):
        harken.export(lab.out, format=kind)
    async with open_lab(lab.out):
        pass
    assert harken.withdraw(lab.out, visitors[0].keys["code"]) == {"interview": visitors[0].name, "left": []}
    assert [logged.id for logged in read_run(lab.out)] == [visitors[1].name]
    assert visitors[0].name not in (lab.out / "exports/turns.csv").read_text(encoding="utf-8")


@pytest.fixture
def pager():
    """A service on loopback that refuses its first message."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(server.bodies) == 1 else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.url = [], f"json://user:secret@127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


async def test_an_alert_reaches_each_channel_with_the_id_and_no_words_and_is_tried_again(tmp_path, pager, monkeypatch):
    monkeypatch.setattr("agent.live.notifier.RETRY_S", (0.05,))
    script, inbox = tmp_path / "page me.py", tmp_path / "inbox"
    script.write_text(f"import sys; open({str(inbox)!r}, 'a').write(sys.stdin.read())")
    channels = {"server.alert_url": pager.url, "server.alert_command": f'"{sys.executable}" "{script}"'}
    async with open_lab(tmp_path / "out", channels) as lab:
        visitor = await lab.participant()
        await visitor.answer(RISK)
        await until(lambda: lab.logged(visitor).events("alert_sent"))
        assert [alert["kind"] for alert in lab.service.dashboard.alerts.values()] == ["crisis", "channel"]
        messages = [*(body["message"] for body in pager.bodies), *inbox.read_text().splitlines()]
    assert messages == [f"Participant {visitor.name}: The participant may be at risk. Questions have stopped."] * 3
    assert "secret" not in json.dumps(lab.logged(visitor).facts)


def test_a_second_crisis_is_sent_though_nobody_acknowledged_the_first(monkeypatch):
    monkeypatch.setattr("agent.live.dashboard.TELL_AGAIN_S", 0)
    sent = []
    dashboard = Dashboard(sent.append)
    for _ in range(2):
        dashboard.publish("one", {"event": "alert", "kind": "crisis"})
        dashboard.alert("disk", "It is full.")
    assert ([alert["kind"] for alert in sent], len(dashboard.alerts)) == (["crisis", "disk", "crisis"], 2)


def test_the_doctor_tries_each_channel(pager):
    def result(overrides):
        results = Doctor(load_settings(None, overrides), None, "127.0.0.1", 0, Path()).examine()
        return next(item for item in results if item["check"] == "alerts")

    assert [result({"server.alert_url": pager.url})["status"] for _ in range(2)] == ["failed", "ok"]
    assert "server.alert_command" in result({"server.alert_command": "no-such-program"})["detail"]
    assert "Apprise" in result({"server.alert_url": "nonsense"})["detail"]
