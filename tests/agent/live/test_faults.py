"""A server that is killed, a model that hangs, a disk that fills."""

import asyncio
import errno
import gc
import json
import logging
import sys
import threading
import time
import wave
from pathlib import Path
from types import SimpleNamespace

import av
import psutil
import pytest

from agent.live import interview as interview_module
from agent.live import service as service_module
from agent.live.workers import Workers
from agent.models.loader import Models
from agent.records import log as log_module
from agent.records.reading import read_run
from agent.settings.schema import load_settings
from tests.agent.live.lab import CONSENT, ORDINARY, Visitor, open_lab, quick_models, until
from tests.support import RATE, portrait

# A turn never ends by itself here, so the kill falls in the middle of one.
SERVER = """
import asyncio, sys
from pathlib import Path
from tests.agent.live.lab import open_lab

async def main():
    async with open_lab(Path(sys.argv[1]), {"turns.end_of_turn_s": 30}) as lab:
        print(lab.address, flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


async def test_a_killed_server_leaves_its_turns_its_last_words_and_its_recording(harken, speak, tmp_path):
    out, root = tmp_path / "out", Path(__file__).parents[3]
    server = await asyncio.create_subprocess_exec(sys.executable, "-c", SERVER, out, stdout=-1, cwd=root)
    try:
        address = (await server.stdout.readline()).decode().strip()
        visitor = await Visitor(address).call(portrait(), consent=CONSENT | {"camera": True, "recording": True})
        await visitor.asked()
        await visitor.answer(ORDINARY)
        await visitor.microphone.playout.play(speak("And there is one more thing that I wanted to tell you about."))
        await visitor.expect("caption", speaker="you", final=False)
    finally:
        server.kill()
        await server.wait()
    await visitor.close()
    (logged,) = read_run(out)
    assert (logged.how_it_ended, logged.facts["cut_short"]) == ("cut short", True)
    assert [turn.text for turn in logged.turns] == [ORDINARY, "I lost my hat."]
    with (
        wave.open(str(logged.folder / "participant.wav")) as sound,
        av.open(str(logged.folder / "video.webm")) as video,
    ):
        assert len(sound.readframes(-1)) / 2 / RATE >= logged.turns[1].end_s
        assert list(video.decode(video=0))[-1].time >= logged.turns[1].end_s - 2
    assert "cut short" in harken.report(out).read_text(encoding="utf-8")


@pytest.mark.parametrize("failure", ["hangs", "raises"])
@pytest.mark.parametrize(
    ("model", "method", "stage", "outcome"),
    [
        ("transcriber", "transcribe", "transcribe", ("repeat", None)),
        ("risk", "score", "risk", ("empathize", "stock")),
        ("detector", "judge", "detect", ("next_question", None)),
        ("composer", "compose", "generate", ("empathize", "stock")),
        ("voice", "speak", "voice", ("empathize", "generated")),
        ("faces", "read", "face", ("empathize", "generated")),
    ],
)
async def test_a_model_that_fails_costs_one_turn_and_is_logged(
    tmp_path, speak, caplog, failure, model, method, stage, outcome
):
    caplog.set_level(logging.DEBUG, "harken")
    models, released = quick_models({"server.model_deadline_s": 1, "reply.deadline_s": 1.5}, True), threading.Event()
    owner = getattr(models, model)
    working = getattr(owner, method)

    def fail(*arguments):
        released.wait(None if failure == "hangs" else 0)
        raise RuntimeError("I lost my hat")

    async with open_lab(tmp_path / "out", models=models) as lab:
        visitor = await lab.participant(camera=True)
        setattr(owner, method, fail)  # For the whole turn, as what fails during a pause is tried again.
        await visitor.microphone.playout.play(speak("I seem to have lost my hat."))
        await visitor.asked()
        setattr(owner, method, working)
        await visitor.answer("I lost my coat")
        await visitor.leave()
        released.set()
    logged = lab.logged(visitor)
    first, second = logged.turns
    assert (first.action, first.reply and first.reply.source) == outcome
    assert stage in [event["stage"] for event in logged.events("fault")]
    assert (second.risk.present, second.opportunity.label, second.reply.source) == (False, "negative", "generated")
    assert "lost" not in caplog.text


def test_the_thread_that_replaces_a_hung_one_gets_a_voice_of_its_own(monkeypatch):
    monkeypatch.setattr("agent.models.voice.Voice", lambda *arguments: SimpleNamespace(sample_rate=RATE))
    models = Models(load_settings(None, {"server.model_deadline_s": 0.01}))
    workers, began, released, stuck_with = Workers(models), threading.Event(), threading.Event(), models.voice
    workers.voice.submit(lambda: began.set() or released.wait())
    began.wait()
    time.sleep(0.02)
    assert workers.voice.submit(lambda: models.voice).result(10) is not stuck_with
    released.set()
    workers.close()


async def test_a_full_disk_is_reported_and_nothing_is_lost_once_there_is_room(tmp_path, monkeypatch):
    def no_room(lines):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(interview_module, "SAVE_AGAIN_S", 0.05)
    async with open_lab(tmp_path / "out") as lab:
        operator, visitor = await lab.operator(), await lab.participant()
        with monkeypatch.context() as full:
            full.setattr(log_module._Lines, "save", no_room)
            full.setattr(service_module, "FULL_DISK_BYTES", float("inf"))
            await visitor.answer(ORDINARY)
            assert "No space left" in json.dumps(await operator.expect("alerts", lambda message: message["alerts"]))
            assert "no room" in (await lab.refusal())["message"]
            assert "disk full" in (await lab.get("/health"))[1]
            assert not (await visitor.leave())["saved"]
            assert not lab.logged(visitor).turns
        await until(lambda: not lab.service.interviews)
    logged = lab.logged(visitor)
    assert ([turn.text for turn in logged.turns], logged.how_it_ended) == ([ORDINARY], "the participant pressed End")
    assert len(logged.events("ended")) == 1


async def test_stopping_closes_an_interview_whose_participant_is_away(tmp_path):
    async with open_lab(tmp_path / "out") as lab:
        visitor = await lab.participant(recording=True)
        await visitor.close()
    assert lab.logged(visitor).how_it_ended == "the server was stopped"


async def test_interviews_leave_no_thread_behind_not_even_a_librarys(tmp_path):
    async def visit():
        visitor = await lab.participant(camera=True, recording=True)
        await visitor.leave()
        await visitor.close()

    async with open_lab(tmp_path / "out") as lab:
        await visit()
        warmed_up = psutil.Process().num_threads()
        gc.disable()
        try:
            for _ in range(4):
                await visit()
            await until(lambda: psutil.Process().num_threads() <= warmed_up + 2 and not lab.service.interviews)
        finally:
            gc.enable()
