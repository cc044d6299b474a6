"""A whole spoken turn in Chromium and in Firefox, on a machine with a network and on one without."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from agent.commands.sample import write_wav
from agent.records.reading import read_run
from tests.agent.live.browser import CHROMIUM, program
from tests.agent.live.lab import TONE
from tests.support import RATE

ALONE = ["--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, speak):
    folder, alone = tmp_path_factory.mktemp("browsers"), [program("unshare"), *ALONE]
    browsers = program(*CHROMIUM), program("firefox-esr", "firefox")
    for needed in ("pulseaudio", "parec", "ip"):
        program(needed)
    if subprocess.run([*alone, "true"]).returncode:
        assert not os.environ.get("CI"), "CI must be able to make a network namespace"
        pytest.skip("it needs a network namespace of its own")
    write_wav(folder / "speech.wav", speak("I seem to have lost my hat somewhere along the way."))
    command = [*alone, sys.executable, "-m", "tests.agent.live.stock_browsers", folder, *browsers]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[3])
    return folder


def pitch_hz(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
@pytest.mark.parametrize(("network", "transport"), [("loopback", "websocket"), ("interface", "webrtc")])
def test_a_turn_is_heard_and_answered_aloud(folder, browser, network, transport):
    case = folder / f"{browser}-{network}"
    (logged,) = read_run(case / "out")
    assert logged.events("transport")[0]["name"] == transport
    assert logged.facts["audio_processing"]["echoCancellation"] is True
    turn = logged.turns[0]
    assert (turn.action, turn.modalities.audio, logged.events("fault")) == ("empathize", True, [])
    heard = np.fromfile(case / "loudspeaker.pcm", "<i2") / 32768
    assert pitch_hz(heard) == pytest.approx(pitch_hz(TONE), rel=0.02)
    assert np.abs(heard).max() > 0.1
