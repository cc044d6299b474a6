"""Run in a network namespace: a sample, a replay and a whole interview, with each of Harken's processes traced."""

import asyncio
import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil
from websockets.exceptions import ConnectionClosed

from agent.live.peer import offer_only
from perception.recordings.media import read_audio
from tests.agent.live.browser import served
from tests.agent.live.lab import CONSENT, Visitor
from tests.agent.test_install import clean
from tests.support import RATE, USE_SMALL_SPEAKER, portrait


async def be_interviewed(address, sample):
    offer_only("127.0.0.1")
    rows = [line.split("\t") for line in next(sample.glob("*.csv")).read_text().splitlines()[1:]]
    sound = read_audio(next(sample.glob("*.wav")))
    start_s, end_s, *_ = next(row for row in rows if row[2] == "Participant")
    visitor = await Visitor(address).call(portrait(), consent=CONSENT | {"camera": True, "recording": True})
    await visitor.asked()
    await visitor.microphone.playout.play(sound[int(float(start_s) * RATE) : int(float(end_s) * RATE)])
    await visitor.asked()
    await visitor.answer("I was laid off last month and I can't pay the rent.")
    with contextlib.suppress(ConnectionClosed):
        while True:
            await visitor.send("skip")
            await asyncio.sleep(1)
    await visitor.close()


def main(harken, folder, desk, least_s):
    def traced(name):
        calls = "trace=connect,sendto,sendmsg,sendmmsg"
        return ["strace", "-f", "--seccomp-bpf", "-s", "0", "-e", calls, "-o", folder / f"{name}.trace", harken]

    options = {"cwd": desk, "env": clean(LD_LIBRARY_PATH=desk)}
    with served(folder, harken=traced("serve"), **options) as server:
        began_s = time.monotonic()
        try:  # A library that reports home waits first, so the rest is done while the server is watched.
            subprocess.run([*traced("sample"), "sample", folder / "demo"], check=True, **options)
            asyncio.run(be_interviewed(server.address, folder / "demo/900_P"))
            replay = ["replay", folder / "demo", "--asr", "--out", folder / "replayed", "--set=replay.cache=false"]
            subprocess.run([*traced("replay"), *replay, USE_SMALL_SPEAKER], check=True, **options)
            time.sleep(max(0, began_s + least_s - time.monotonic()))
        finally:
            for child in psutil.Process(server.process.pid).children():  # strace passes on no signal.
                child.terminate()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
