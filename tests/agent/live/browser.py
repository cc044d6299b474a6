"""A real Chromium, and `harken serve` as a process of its own."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from agent.commands.sample import write_wav
from agent.settings.paths import SHIPPED_PROTOCOL
from tests.support import USE_SMALL_SPEAKER, write_video

PATIENCE_MS = 90_000
CHROMIUM = ("chromium", "chromium-browser", "google-chrome")
NO_OUTSIDE = [
    "--disable-background-networking",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FLAGS = [
    *NO_OUTSIDE,
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",  # Both would send multicast to the machine's network.
    "--use-fake-device-for-media-stream",
    "--autoplay-policy=no-user-gesture-required",
]
# Measures the sound that reaches the page, keeps the microphone's track within reach, and bars what hangs Firefox.
PROBE = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  if (wanted.video && window.noCamera) throw new DOMException("", "NotFoundError");
  return (window.devices = await open(wanted));
};
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(options) { super(options); window.peer = this; }
};
Object.defineProperty(AudioContext.prototype, "outputLatency", {
  get() { throw new Error("reading outputLatency can freeze Firefox"); },
});
window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(address) { super(address); sockets.push(this); }
};
window.heardEnergy = async () =>
  [...(await window.peer.getStats()).values()]
    .find((s) => s.type === "inbound-rtp" && s.kind === "audio").totalAudioEnergy;
"""
# Notes every pose that the face takes.
POSES = """
window.poses = { lips: new Set(), expression: new Set(), lash: new Set(), body: new Set(), nod: new Set() };
setInterval(() => {
  const part = (id, name) => document.getElementById(id)?.getAttribute(name);
  const now = { lips: part("face", "data-lips"), expression: part("face", "data-expression"),
    lash: part("lash", "d"), body: part("body", "transform"), nod: part("features", "transform") };
  for (const key in now) if (now[key]) poses[key].add(now[key]);
}, 30);
"""
# Counts the alarm's oscillators. A chime's is stopped as soon as it is started.
ALARM = """
window.sounding = 0;
window.OscillatorNode = class extends OscillatorNode {
  start() { sounding += 1; super.start(); }
  stop(when) { sounding -= 1; super.stop(when); }
};
"""
TOKEN = "a-token-for-the-tests"
DESKTOP, PHONE = {"width": 1200, "height": 760}, {"width": 390, "height": 720}

expect.set_options(timeout=PATIENCE_MS)


def write_protocol(folder, questions=("How have you been?", "And what else?", "Anything more?")):
    shipped = SHIPPED_PROTOCOL.read_text(encoding="utf-8").partition("[[topics]]")[0]
    shipped = shipped.replace("[debrief]", '[debrief]\nsurvey = "https://survey.example/form?who={id}"')
    topics = "".join(f'[[topics]]\nphase = "deep"\nquestion = "{question}"\n' for question in questions)
    (folder / "protocol.toml").write_text(shipped + topics, encoding="utf-8")
    return folder / "protocol.toml"


@contextlib.contextmanager
def served(folder, *settings, harken=(sys.executable, "-m", "agent"), **options):
    command = [*harken, "serve", "--port", "0", "--out", folder / "out", USE_SMALL_SPEAKER]
    patient = ("interview.silence_s=120", "reply.deadline_s=60", f"server.console_token={TOKEN}")
    command += [f"--set={item}" for item in (f"interview.protocol={write_protocol(folder)}", *patient, *settings)]
    log = folder / "server.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=file, **options) as run:
        try:
            ready = run.stdout.readline().decode()
            assert "://" in ready, log.read_text()
            yield SimpleNamespace(address=ready.split()[-1], out=folder / "out", log=log, process=run)
        finally:
            run.terminate()
    assert "Traceback" not in log.read_text()


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        assert not os.environ.get("CI"), f"CI must have {names[0]}"
        pytest.skip(f"{names[0]} is not on PATH")
    return path


@contextlib.contextmanager
def chromium(server, folder, audio=None):
    """Gives a function that opens a page. With no `audio`, the browser refuses its devices."""
    path = program(*CHROMIUM)
    flags, errors = [*FLAGS, "--deny-permission-prompts"], []
    if audio is not None:
        write_wav(folder / "microphone.wav", audio)
        write_video(folder / "camera.y4m")
        flags[-1:] = [
            "--use-fake-ui-for-media-stream",
            f"--use-file-for-fake-audio-capture={folder}/microphone.wav%noloop",
            f"--use-file-for-fake-video-capture={folder}/camera.y4m",
        ]

    def open_page(path="", script="", beside=None, **options):
        """Each is a browser of its own, unless it is a tab `beside` another."""
        options = {"viewport": DESKTOP, "ignore_https_errors": True} | options
        page = (beside.context if beside else browser.new_context(**options)).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("request", lambda request: request.url.startswith(server.address) or errors.append(request.url))
        page.add_init_script(PROBE + script)
        page.goto(server.address + path)
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        try:
            yield open_page
        finally:
            browser.close()
            assert not errors


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def consent(page, camera=False, recording=False):
    page.get_by_label("I agree to take part").check()
    if camera:
        page.get_by_label("Use my camera").check()
    if recording:
        page.get_by_label("Save a recording").check()
    press(page, "Continue")


def end(page):
    press(page, "End")
    press(page, "End the interview")


def await_turn(page):
    expect(page.locator("#state")).to_have_text(re.compile("Listening|Waiting for you to type"))


def type_answer(page, text):
    await_turn(page)
    page.get_by_label("Type an answer").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text(text)


def inspect(page, name):
    """At both widths: no serious finding by axe-core, and nothing wider than the screen.

    HARKEN_SCREENSHOTS names a folder for pictures of each.
    """
    for width, size in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(size)
        if folder := os.environ.get("HARKEN_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)
        findings = Axe().run(page).response["violations"]
        serious = [item for item in findings if item["impact"] in ("serious", "critical")]
        assert not [(item["id"], item["nodes"][0]["html"]) for item in serious]
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
