"""The processor time that Chromium spends on the participant's page while Harken listens to silence.

The baseline is the same browser on the consent form, where nothing moves. `--against` adds the page of another commit.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import psutil
from playwright.sync_api import Browser, Page, Route, expect, sync_playwright

from agent.commands.sample import write_wav
from gap.servers import harken_server
from measuring import machine
from perception.speech import SAMPLE_RATE

FLAGS = [
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
NO_MICROPHONE = "navigator.mediaDevices.getUserMedia = async () => { throw new DOMException('', 'NotFoundError'); };"
NO_WEBRTC = "delete window.RTCPeerConnection;"
# Each has a script that runs before the page, and whether the camera is on.
CASES = {
    "typed": (NO_MICROPHONE, False),
    "webrtc": ("", False),
    "webrtc with camera": ("", True),
    "websocket": (NO_WEBRTC, False),
    "websocket with camera": (NO_WEBRTC, True),
}
SETTLE_MS = 3000


def percent_of_a_core(browser: Browser, page: Page, seconds: float) -> float:
    page.wait_for_timeout(SETTLE_MS)
    listed = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    processes = [psutil.Process(item["id"]) for item in listed]
    began, spent_s = perf_counter(), -sum(sum(process.cpu_times()[:2]) for process in processes)
    page.wait_for_timeout(1000 * seconds)
    spent_s += sum(sum(process.cpu_times()[:2]) for process in processes)
    return round(100 * spent_s / (perf_counter() - began), 1)


def serve_from(commit: str, route: Route) -> None:
    name = route.request.url.rpartition("/")[2] or "index.html"
    body = subprocess.check_output(["git", "show", f"{commit}:web_client/{name}"])
    route.fulfill(response=route.fetch(url=route.request.url), body=body)


def begin_interview(page: Page, camera: bool) -> None:
    page.locator("#agreement").check()
    page.locator("#camera").set_checked(camera)
    page.locator("#consent-form button").click()
    page.locator("#start").click()
    expect(page.locator("#progress-label")).to_contain_text("Topic", timeout=90_000)


def measure(browser: Browser, address: str, case: str | None, commit: str | None, seconds: float) -> float:
    page = browser.new_page(viewport={"width": 1200, "height": 760})
    if commit:
        page.context.grant_permissions(["local-network-access"])  # Chromium takes a routed page for a remote one.
        page.route("**/*", partial(serve_from, commit))
    script, camera = CASES[case] if case else ("", False)
    page.add_init_script(script)
    page.goto(address)
    if case:
        begin_interview(page, camera)
        expect(page.locator("#state")).to_have_text(re.compile("Listening|to type"), timeout=90_000)
    percent = percent_of_a_core(browser, page, seconds)
    if case:
        page.locator("#end").click()
        if page.locator("#ending").count():  # Another commit's page may not ask.
            page.locator("#ending [value=yes]").click()
        page.locator("#debrief").wait_for(timeout=90_000)
    page.context.close()
    return percent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="also measure that commit's page, over WebRTC and typed")
    parser.add_argument("--seconds", type=float, default=15, help="for each case (default: %(default)s)")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as out,
        harken_server(Path(out), "interview.silence_s=600") as (address, _),
        sync_playwright() as playwright,
    ):
        write_wav(silence := Path(out, "silence.wav"), np.zeros(SAMPLE_RATE, np.float32))
        flags = [*FLAGS, f"--use-file-for-fake-audio-capture={silence}"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        print(json.dumps(machine() | {"chromium": browser.version}))
        for case in (None, *CASES):
            commits = [None, *([arguments.against] if arguments.against and "websocket" not in str(case) else [])]
            found = {commit or "now": measure(browser, address, case, commit, arguments.seconds) for commit in commits}
            print(json.dumps({"case": case or "baseline", "percent_of_a_core": found}), flush=True)


if __name__ == "__main__":
    main()
