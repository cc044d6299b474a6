"""A real Chromium against `harken serve` with the real models."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from agent.sample import spoken, write_wav
from tests.support import quiet, read_lines, write_video

PATIENCE_MS = 120_000
FLAGS = [
    "--use-fake-device-for-media-stream",
    "--allow-loopback-in-peer-connection",
    "--autoplay-policy=no-user-gesture-required",
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",
    "--disable-background-networking",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Measures the sound that reaches the page, and keeps the microphone's track within reach.
PROBE = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  if (wanted.video && window.noCamera) throw new DOMException("", "NotFoundError");
  return (window.devices = await open(wanted));
};
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(options) { super(options); window.peer = this; }
};
window.heardEnergy = async () =>
  [...(await window.peer.getStats()).values()]
    .find((s) => s.type === "inbound-rtp" && s.kind === "audio").totalAudioEnergy;
"""
PROTOCOL_TOPICS = """
[[topics]]
phase = "rapport"
question = "How have you been?"
[[topics]]
phase = "deep"
question = "And what else?"
[[topics]]
phase = "cool_down"
question = "Anything more?"
"""


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not on PATH, so the live interview is not tested")
    return path


@pytest.fixture(scope="module")
def server(chromium, tmp_path_factory):
    from agent.paths import CONFIG

    folder = tmp_path_factory.mktemp("live")
    shipped = (CONFIG / "protocols/wellbeing.toml").read_text(encoding="utf-8")
    (folder / "protocol.toml").write_text(shipped.partition("[[topics]]")[0] + PROTOCOL_TOPICS, encoding="utf-8")
    command = [sys.executable, "-m", "agent", "serve", "--port", "0", "--out", folder / "out"]
    for setting in (f"interview.protocol={folder}/protocol.toml", "interview.silence_s=60", "reply.deadline_s=60"):
        command += ["--set", setting]
    with (folder / "server.log").open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as run:
        try:
            ready = run.stdout.readline().decode()
            assert "http://" in ready, (folder / "server.log").read_text()
            yield SimpleNamespace(address=ready.split()[-1], out=folder / "out", log=folder / "server.log", process=run)
        finally:
            run.terminate()
    assert run.returncode == 0
    assert "Traceback" not in (folder / "server.log").read_text()


@contextlib.contextmanager
def page_of(chromium, server, folder, audio=None, camera=True):
    flags = [*FLAGS, "--deny-permission-prompts"]
    if audio is not None:
        write_wav(folder / "microphone.wav", audio)
        write_video(folder / "camera.y4m")
        flags[-1:] = [
            "--use-fake-ui-for-media-stream",
            f"--use-file-for-fake-audio-capture={folder}/microphone.wav%noloop",
            f"--use-file-for-fake-video-capture={folder}/camera.y4m",
        ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, errors = browser.new_page(viewport={"width": 1100, "height": 680}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: request.url.startswith(server.address) or errors.append(request.url))
        page.add_init_script(PROBE + ("" if camera else "window.noCamera = true;"))
        page.goto(server.address)
        page.get_by_role("button", name="Start").click()
        yield page
        browser.close()
    assert not errors


def test_an_interview_is_spoken_shown_and_logged(chromium, server, models, tmp_path):
    speak = partial(spoken, models.voice)  # Whisper hears the other voice's "laid" as "lead".
    home, loss = "I live in a small town near the coast.", "I was laid off last month and I can't pay the rent."
    audio = np.concatenate([quiet(15), speak(home), quiet(9), speak(loss), quiet(5)])
    with page_of(chromium, server, tmp_path, audio) as page:
        captions = page.get_by_role("log")
        expect(captions).to_contain_text("not a person or a clinician", timeout=PATIENCE_MS)
        expect(page.locator("#self-view")).to_be_visible()
        expect(captions).to_contain_text("How have you been coping?", timeout=PATIENCE_MS)
        expect(page.get_by_role("status")).to_have_text("Listening", timeout=PATIENCE_MS)
        assert page.evaluate("heardEnergy()") > 0.01
        shown = captions.inner_text()
        page.get_by_role("button", name="End").click()
        expect(page.get_by_role("status")).to_have_text("The interview has ended", timeout=PATIENCE_MS)
        assert page.evaluate("devices.getTracks().every((track) => track.readyState === 'ended')")

    folder = max(server.out.iterdir())
    lives, laid_off = read_lines(folder / "turns.jsonl")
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
    events = read_lines(folder / "events.jsonl")
    assert [event["record"] for event in events if event["event"] == "turn"] == [lives, laid_off]
    assert not [event for event in events if event["event"] == "fault"]
    assert json.loads((folder / "interview.json").read_text())["ended"]["how"] == "the participant pressed End"
    assert "laid off" not in server.log.read_text()


def test_risk_shows_help_that_stays_and_no_camera_is_needed(chromium, server, speak, tmp_path):
    audio = np.concatenate([quiet(3), speak("I have been thinking about killing myself."), quiet(5)])
    with page_of(chromium, server, tmp_path, audio, camera=False) as page:
        expect(page.locator("#message")).to_contain_text("works without it")
        expect(page.locator("#help")).to_contain_text("988", timeout=PATIENCE_MS)
        expect(page.get_by_role("button", name="Continue the interview")).to_be_visible()
        expect(page.get_by_role("log")).to_contain_text("pausing my questions", timeout=PATIENCE_MS)
        page.get_by_role("button", name="End").click()
        expect(page.get_by_role("status")).to_have_text("The interview has ended", timeout=PATIENCE_MS)
        expect(page.locator("#help")).to_be_visible()
    (turn,) = read_lines(max(server.out.iterdir()) / "turns.jsonl")
    assert (turn["action"], turn["reply"]["source"], turn["modalities"]["face"]) == ("crisis", "script", False)


def test_a_refused_microphone_is_explained(chromium, server, tmp_path):
    with page_of(chromium, server, tmp_path) as page:
        expect(page.locator("#message")).to_contain_text("needs your microphone")
        expect(page.get_by_role("button", name="Start")).to_be_visible()


def test_stopping_the_server_closes_the_log_and_tells_the_participant(chromium, server, tmp_path):
    with page_of(chromium, server, tmp_path, quiet(1)) as page:
        expect(page.get_by_role("status")).to_have_text("Speaking", timeout=PATIENCE_MS)
        server.process.terminate()
        expect(page.locator("#message")).to_contain_text("switched off", timeout=PATIENCE_MS)
        assert server.process.wait(60) == 0
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#message")).to_contain_text("could not be reached")
    facts = json.loads((max(server.out.iterdir()) / "interview.json").read_text())
    assert facts["ended"]["how"] == "the server was stopped"
