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
from agent.study.plan import Study
from perception.recordings.media import video_frames
from tests.agent.live.browser import TOKEN, chromium, consent, inspect, press, served, type_answer
from tests.support import quiet, read_lines

# Notes every pose that the face takes, and counts the alarm's oscillators.
POSES = """
window.poses = { lips: new Set(), expression: new Set(), lash: new Set(), body: new Set(), nod: new Set() };
setInterval(() => {
  const part = (id, name) => document.getElementById(id)?.getAttribute(name);
  const now = { lips: part("face", "data-lips"), expression: part("face", "data-expression"),
    lash: part("lash", "d"), body: part("body", "transform"), nod: part("features", "transform") };
  for (const key in now) if (now[key]) poses[key].add(now[key]);
}, 30);
"""
ALARM = """
window.sounding = 0;
window.OscillatorNode = class extends OscillatorNode {
  start() { sounding += 1; super.start(); }
  stop() { sounding -= 1; super.stop(); }
};
"""
MARKUP = "<img src=x onerror=alert(1)> I take the bus to work."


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
        shown = page.locator("body").inner_text()
        assert not re.search(r"negative|0\.\d\d", shown)
        inspect(page, "interview")
        press(page, "End")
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
    assert "laid off" in reply["text"]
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
        press(console, "Acknowledge")
        expect(console.locator(".alert")).to_have_count(0)
        assert console.evaluate("sounding") == 0
        press(page, "End")
        expect(page.locator("#debrief .resources")).to_be_visible()
    (turn,) = latest(server).turns
    assert (turn.action, turn.reply.source, turn.modalities.face) == ("crisis", "script", False)
    assert {path.name for path in latest(server).folder.iterdir()} == {"interview.json", "events.jsonl", "turns.jsonl"}


def test_with_no_microphone_a_keyboard_is_enough_and_an_operator_can_lead(server, tmp_path):
    with chromium(server, tmp_path) as open_page:
        console = open_page("console")
        console.get_by_label("Token").fill("not-the-token")
        press(console, "Open the console")
        expect(console.locator("#message")).to_contain_text("not the token")
        inspect(console, "console-login")
        console.get_by_label("Token").fill(TOKEN)
        press(console, "Open the console")

        page = open_page(script=POSES, reduced_motion="reduce")
        expect(page.locator("#consent-title")).to_be_focused()
        for key in ("Tab", "Space", "Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#message")).to_contain_text("needs your microphone")
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        type_answer(page, MARKUP)
        card = console.locator(".interview").first
        expect(card).to_contain_text(MARKUP)
        expect(page.get_by_role("log")).to_contain_text("And what else?")
        assert page.evaluate("[poses.body.size, poses.lash.size, poses.nod.size]") == [1, 1, 1]

        page.reload()
        expect(page.get_by_role("log")).to_contain_text(MARKUP)
        press(page, "Pause")
        expect(card).to_contain_text("Paused by the participant")
        press(page, "Resume")
        press(console, "Choose the empathy")
        expect(card.locator(".wizard")).to_have_attribute("aria-pressed", "true")
        type_answer(page, "My daughter got into university last week and I am so proud.")
        expect(card.locator(".choice")).to_be_visible()
        card.get_by_role("button", name="Positive", exact=True).click()
        expect(page.locator("#face")).to_have_attribute("data-expression", "warmth")
        expect(card).to_contain_text("Distractors")
        expect(card.locator("mark").first).to_be_visible()
        card.get_by_role("group", name="turn 1").get_by_role("button", name="negative").click()
        expect(card.locator('.turn [aria-pressed="true"]')).to_have_text("negative")
        inspect(page, "warmth")
        type_answer(page, "It means the world, after the year that we have had.")
        expect(card.locator(".choice")).to_be_visible()
        inspect(console, "console")
        logged = latest(server)
        assert (logged.turns[0].operator.correction, logged.turns[1].operator.choice) == ("negative", "positive")

        press(page, "Withdraw and delete my data")
        inspect(page, "withdrawal")
        press(page, "Delete my data")
        expect(page.locator("#notice")).to_contain_text("has been deleted")
        assert not logged.folder.exists()
        expect(console.locator("body")).not_to_contain_text("university")


def test_a_remote_participant_uses_a_link_once_over_https_and_withdraws_later(harken, speak, tmp_path):
    harken.certificate(["127.0.0.1"], tmp_path / "lab.pem")
    token = Study.create(tmp_path / "out", 1, ["stock"], None).plan.links[0].token
    audio = np.concatenate([quiet(1), speak("Testing, one, two, three."), quiet(1)])
    with (
        served(tmp_path, f"server.certificate={tmp_path}/lab.pem") as server,
        chromium(server, tmp_path, audio) as open_page,
    ):
        assert server.address.startswith("https://")
        stranger = open_page()
        expect(stranger.locator("#notice")).to_contain_text("personal link")
        inspect(stranger, "no-link")
        page = open_page(f"#link={token}")
        consent(page, camera=True)
        expect(page.locator("#level-advice")).to_have_text("We can hear you well.")
        inspect(page, "check")
        press(page, "Start")
        expect(page.locator("#state")).to_have_text("Speaking")
        expect(open_page(f"#link={token}").locator("#notice")).to_contain_text("already been used")
        page.evaluate("sockets.at(-1).close()")
        expect(page.locator("#state")).to_have_text("Reconnecting…")
        expect(page.locator("#state")).to_have_text("Listening")
        press(page, "Skip")
        expect(page.get_by_role("log")).to_contain_text("And what else?")
        press(page, "End")
        expect(page.locator("#code")).to_be_visible()
        assert page.get_by_role("link", name="Open the survey").get_attribute("href").endswith("who=P001")
        assert len(latest(server).events("reconnected")) == 1

        press(stranger, "Withdraw and delete my data")
        stranger.get_by_label("Your withdrawal code").fill(page.locator("#code").inner_text().lower().replace("-", " "))
        press(stranger, "Delete my data")
        expect(stranger.locator("#notice")).to_contain_text("has been deleted")
        assert not list(server.out.glob("2*"))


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
