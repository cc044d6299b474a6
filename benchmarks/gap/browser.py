"""Keeps Chromium in an interview, with its camera on, as a participant on the server's own machine would.

Its server has stand-in models, so that the same load can run beside any system.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[2])]

from agent.commands.sample import write_wav
from page_cpu import FLAGS, begin_interview
from perception.speech import SAMPLE_RATE
from tests.agent.live.lab import lab_for_browsers


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as out,
        lab_for_browsers(Path(out), {"interview.silence_s": 3600}) as lab,
        sync_playwright() as playwright,
    ):
        write_wav(silence := Path(out, "silence.wav"), np.zeros(SAMPLE_RATE, np.float32))
        flags = [*FLAGS, f"--use-file-for-fake-audio-capture={silence}"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.goto(lab.address)
        begin_interview(page, camera=True)
        print(lab.address, flush=True)
        page.wait_for_event("close", timeout=0)


if __name__ == "__main__":
    main()
