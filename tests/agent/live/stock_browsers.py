"""Run in a network namespace: a spoken turn in each browser, first with loopback alone and then with an interface.

The browsers' WebRTC, devices and autoplay are as they ship. PulseAudio is their microphone and their loudspeaker.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from agent.models.voice import Clip
from tests.agent.live.browser import NO_OUTSIDE
from tests.agent.live.lab import PATIENCE_S, TONE, lab_for_browsers, quick_models
from tests.support import RATE

LINE_S = 0.5
# A link with both its ends in the namespace, so that it leads nowhere.
INTERFACE = """
link add here type veth peer name there
address add 10.7.0.2/24 dev here
link set there up
link set here up
route add default via 10.7.0.1
"""
FIREFOX_PREFERENCES = {"media.navigator.permission.disabled": True, "network.dns.disabled": True}


def wait_for(condition, what):
    give_up_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < give_up_s, f"waited in vain for {what}"
        time.sleep(0.1)


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def pulseaudio(folder):
    os.environ |= {"PULSE_SERVER": f"unix:{folder}/sound", "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    modules = (
        "null-sink sink_name=loudspeaker norewinds=1",
        "null-sink sink_name=mouth norewinds=1",
        "remap-source source_name=microphone master=mouth.monitor",
        f"native-protocol-unix socket={folder}/sound auth-anonymous=1",
    )
    options = ("-n", "--exit-idle-time=-1", "--disable-shm", "--realtime=no", "--high-priority=no", "--log-level=error")
    with running("pulseaudio", *options, *(f"--load=module-{module}" for module in modules)):
        wait_for((folder / "sound").exists, "PulseAudio")
        subprocess.run(["pactl", "set-default-sink", "loudspeaker"], check=True)
        subprocess.run(["pactl", "set-default-source", "microphone"], check=True)
        yield


@contextlib.contextmanager
def chromium(path, address, folder):
    """Gives a function that evaluates a script as if the user had just clicked."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=NO_OUTSIDE, ignore_default_args=["--mute-audio"]
        )
        page = browser.new_page(permissions=["microphone"])
        page.goto(address)
        yield page.evaluate
        browser.close()


@contextlib.contextmanager
def firefox(path, address, folder):
    """The same, by WebDriver BiDi."""
    (profile := folder / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in FIREFOX_PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    announcement, ids = profile / "WebDriverBiDiServer.json", itertools.count()

    def command(method, **params):
        socket.send(json.dumps({"id": next(ids), "method": method, "params": params}))
        reply = json.loads(socket.recv(PATIENCE_S))
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate(script):
        options = {"target": {"context": tab}, "awaitPromise": True, "userActivation": True}
        return command("script.evaluate", expression=script, **options)["result"].get("value")

    with running(path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"):
        wait_for(lambda: announcement.exists() and announcement.stat().st_size, "Firefox")
        with connect(f"ws://127.0.0.1:{json.loads(announcement.read_text())['ws_port']}/session", proxy=None) as socket:
            command("session.new", capabilities={})
            tab = command("browsingContext.create", type="tab")["context"]
            command("browsingContext.navigate", context=tab, url=address, wait="complete")
            yield evaluate


def speak_a_turn(evaluate, speech):
    def click(selector):
        wait_for(lambda: evaluate(f"document.querySelector('{selector}').checkVisibility()"), selector)
        evaluate(f"document.querySelector('{selector}').click()")

    def shows(id, text):
        wait_for(lambda: evaluate(f"document.getElementById('{id}').textContent.includes('{text}')"), text)

    for selector in ("#agreement", "#recording", "#consent-form button"):
        click(selector)
    shows("level-advice", "Say a few words")
    click("#start")
    shows("progress-label", "Topic 1")
    shows("state", "Listening")
    subprocess.run(["paplay", "--device=mouth", speech], check=True)
    shows("captions", "I lost my hat.")
    shows("captions", "sorry")
    shows("state", "Listening")
    click("#end")
    click("#ending [value=yes]")
    shows("code", "-")


def hold_a_turn(browser, path, case, models):
    case.mkdir()
    record = ["parec", "--device=loudspeaker.monitor", f"--rate={RATE}", "--channels=1", "--format=s16le"]
    with (
        lab_for_browsers(case / "out", models=models) as lab,
        browser(path, lab.address, case) as evaluate,
        (case / "loudspeaker.pcm").open("wb") as heard,
        running(*record, "--latency-msec=100", stdout=heard),
    ):
        speak_a_turn(evaluate, case.parent / "speech.wav")


def main(folder, paths):
    models = quick_models({"interview.silence_s": 120})
    models.voice.speak = lambda text: Clip(TONE[: round(LINE_S * RATE)])
    with pulseaudio(folder):
        for network in ("loopback", "interface"):
            if network == "interface":
                subprocess.run(["ip", "-batch", "-"], input=INTERFACE, text=True, check=True)
            for browser, path in zip((chromium, firefox), paths, strict=True):
                hold_a_turn(browser, path, folder / f"{browser.__name__}-{network}", models)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
