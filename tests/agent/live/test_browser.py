"""The pages in Chromium, against `harken serve` with the real models."""

import re
import signal
import wave
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from agent.commands.sample import spoken
from agent.records.reading import read_interview
from perception.recordings.media import video_frames
from tests.agent.live.browser import ALARM, POSES, TOKEN, chromium, consent, end, inspect, press, served
from tests.support import quiet, read_lines


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("live")) as running:
        yield running
    assert running.process.returncode == 0


def latest(server):
    return read_interview(max(server.out.glob("2*")))


def test_an_interview_is_spoken_shown_logged_and_recorded(server, harken, models, tmp_path):
    speak = partial(spoken, models.voice)  # Whisper hears the other voice's "laid" as "lead".
    home, loss = "I live in a small town near the coast.", "I was laid off last month and I can't pay the rent."
    audio = np.concatenate([quiet(17), speak(home), quiet(11), speak(loss), quiet(5)])
    with chromium(server, tmp_path, audio) as open_page:
        page = open_page(script=POSES)
        expect(page.locator("#consent")).to_contain_text("written transcript")
        inspect(page, "consent")
        press(page, "Continue")
        assert page.evaluate("!window.devices && !window.peer")
        consent(page, camera=True, recording=True)
        expect(page.locator("#preview")).to_be_visible()
        assert page.evaluate("!window.peer")
        assert not list(server.out.iterdir())
        press(page, "Start")
        captions = page.get_by_role("log")
        expect(captions).to_contain_text("not a person or a clinician")
        expect(page.locator("#self-view")).to_be_visible()
        expect(captions).to_contain_text("How have you been coping?")
        expect(page.locator("#state")).to_have_text("Listening")
        expect(page.locator("#progress-label")).to_have_text("Topic 2 of 3")
        assert page.evaluate("heardEnergy()") > 0.01
        poses = page.evaluate("Object.fromEntries(Object.entries(poses).map(([key, seen]) => [key, [...seen]]))")
        assert {"rest", "closed", "open", "wide"} <= set(poses["lips"])
        assert set(poses["expression"]) == {"neutral", "concern"}
        assert min(len(poses[part]) for part in ("lash", "body", "nod")) > 3
        shown = " ".join(page.locator("body").inner_text().split())
        assert not re.search(r"negative|0\.\d\d", shown)
        inspect(page, "interview")
        end(page)
        expect(page.locator("#debrief")).to_be_visible()
        expect(page.locator("#debrief")).to_contain_text("988")
        assert page.evaluate("devices.getTracks().every((track) => track.readyState === 'ended')")
        assert "laid off" not in page.content()
        inspect(page, "debrief")
        survey = page.get_by_role("link", name="Open the survey").get_attribute("href")

    logged = latest(server)
    assert survey == f"https://survey.example/form?who={logged.id}"
    lives, laid_off = read_lines(logged.folder / "turns.jsonl")
    assert "coast" in lives["text"]
    assert (lives["opportunity"]["label"], lives["action"], lives["reply"]) == ("none", "next_question", None)
    assert (laid_off["opportunity"]["label"], laid_off["action"]) == ("negative", "empathize")
    assert laid_off["modalities"] == {"text": True, "audio": True, "face": True}
    reply = laid_off["reply"]
    assert reply["source"] == "generated"
    assert "sorry" in reply["text"]
    assert re.search("laid off|the rent", reply["text"])
    assert reply["heard"] == reply["text"]
    assert reply["text"] in shown
    assert laid_off["text"] in shown
    assert [event["record"] for event in logged.events("turn")] == [lives, laid_off]
    assert not logged.events("fault")
    assert logged.how_it_ended == "the participant pressed End"
    assert logged.facts["audio_processing"]["echoCancellation"] is True
    assert "laid off" not in server.log.read_text()
    assert TOKEN not in (logged.folder / "interview.json").read_text()

    with wave.open(str(logged.folder / "agent.wav")) as file:
        voice, rate = np.frombuffer(file.readframes(-1), "<i2"), file.getframerate()
    lead_in = next(event for event in logged.played() if "sorry" in event["text"])
    after = np.flatnonzero(voice[round(laid_off["end_s"] * rate) :])[0] / rate
    assert laid_off["end_s"] + after == pytest.approx(lead_in["start_s"], abs=0.1)
    *_, (last_s, _) = video_frames(logged.folder / "video.webm", "video", 10)
    assert last_s == pytest.approx(len(voice) / rate, abs=2)

    for name, asr, tolerance in (("features", False, 0.005), ("media", True, 0.2)):
        harken.replay(logged.folder, tmp_path / name, asr=asr)
        for live, again in zip(logged.turns, read_interview(tmp_path / name / logged.id).turns, strict=True):
            assert (again.opportunity.label, again.modalities) == (live.opportunity.label, live.modalities)
            assert again.opportunity.probabilities == pytest.approx(live.opportunity.probabilities, abs=tolerance)


def test_risk_shows_help_and_sounds_the_console_until_it_is_acknowledged(server, speak, tmp_path):
    audio = np.concatenate([quiet(5), speak("I have been thinking about killing myself."), quiet(5)])
    with chromium(server, tmp_path, audio) as open_page:
        console = open_page(f"console#token={TOKEN}", ALARM)
        page = open_page(script="window.noCamera = true;")
        consent(page, camera=True)
        expect(page.locator("#message")).to_contain_text("works without it")
        press(page, "Start")
        expect(page.locator("#help")).to_be_visible()
        expect(page.locator("#help")).to_contain_text("988")
        expect(console.locator(".alert.crisis")).to_be_visible()
        assert TOKEN not in console.url
        console.reload()
        expect(console.locator(".alert.crisis")).to_be_visible()
        assert console.evaluate("sounding") > 0
        expect(page.get_by_role("log")).to_contain_text("so I'm pausing")
        expect(page.get_by_role("button", name="Ask to continue")).to_be_visible()
        inspect(page, "crisis")
        inspect(console, "console-crisis")
        press(console, f"Acknowledge {latest(server).id[-6:]}")
        expect(console.locator(".alert")).to_have_count(0)
        assert console.evaluate("sounding") == 0
        end(page)
        expect(page.locator("#debrief .resources")).to_be_visible()
    (turn,) = latest(server).turns
    assert (turn.action, turn.reply.source, turn.modalities.face) == ("crisis", "script", False)
    assert {path.name for path in latest(server).folder.iterdir()} == {"interview.json", "events.jsonl", "turns.jsonl"}


def test_ctrl_c_closes_the_log_and_tells_the_participant(server, tmp_path):
    with chromium(server, tmp_path, quiet(1)) as open_page:
        page = open_page()
        consent(page)
        press(page, "Start")
        expect(page.locator("#state")).to_have_text("Speaking")
        server.process.send_signal(signal.SIGINT)
        expect(page.locator("#message")).to_contain_text("switched off")
        assert server.process.wait(60) == 0
    assert (latest(server).how_it_ended, latest(server).facts["cut_short"]) == ("the server was stopped", False)
