"""Whether `harken serve` keeps up with real time, and in how much memory.

A client on loopback answers each question aloud over WebRTC: first without a camera, as the baseline, then with one.
Times come from the server's own log. The client shares the machine's cores.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.contrib.media import MediaBlackhole
from measuring import Watch, machine
from skimage.data import astronaut
from websockets.asyncio.client import connect

from agent.live.peer import SpeechTrack, offer_only
from agent.model_store import ModelStore
from agent.sample import PARTICIPANT_VOICE, spoken
from agent.settings import load_settings
from agent.voice import Voice
from perception.arrays import Floats
from perception.speech import SAMPLE_RATE

ANSWERS = (
    "I was laid off last month and I can't pay the rent.",
    "Mostly I go to the library in the morning and read the papers there.",
    "I live in a small apartment on the east side of town.",
    "Well, I walk the dog, and then I do the shopping, which takes a while because the buses are slow. My daughter "
    "graduated from nursing school in June, and I am so proud of her. In the evening I usually watch the news.",
    "We had lunch at the usual place and then took the train home.",
    "My father died in the spring, and I lie awake thinking about him.",
)


class Camera(MediaStreamTrack):
    kind = "video"

    def __init__(self) -> None:
        super().__init__()
        self._picture = astronaut()[:360, :480].copy()
        self._sent = 0

    async def recv(self) -> av.VideoFrame:
        await asyncio.sleep(0.1)
        frame = av.VideoFrame.from_ndarray(self._picture, "rgb24")
        frame.pts, frame.time_base, self._sent = self._sent, Fraction(1, 10), self._sent + 1
        return frame


async def be_interviewed(address: str, answers: list[Floats], camera: bool) -> None:
    offer_only("127.0.0.1")
    peer, microphone, ear = RTCPeerConnection(RTCConfiguration([])), SpeechTrack(SAMPLE_RATE), MediaBlackhole()
    peer.on("track", ear.addTrack)
    for track in [microphone, Camera()][: 1 + camera]:
        peer.addTrack(track)
    await peer.setLocalDescription(await peer.createOffer())
    async with connect(address.replace("http", "ws") + "ws", proxy=None) as socket:
        await socket.send(json.dumps({"type": "offer", "sdp": peer.localDescription.sdp}))
        async for raw in socket:
            message = json.loads(raw)
            if message["type"] == "answer":
                await peer.setRemoteDescription(RTCSessionDescription(message["sdp"], "answer"))
                await ear.start()
            elif message.get("state") == "listening":
                await asyncio.sleep(0.7)
                await (microphone.play(answers.pop(0)) if answers else socket.send('{"type": "end"}'))
    await ear.stop()
    await peer.close()


def summarise(folder: Path) -> dict[str, Any]:
    events = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    turns = [event["record"] for event in events if event["event"] == "turn"]
    played = [event for event in events if event["event"] == "played"]
    generated = [turn["reply"]["text"] for turn in turns if turn["reply"] and turn["reply"]["source"] == "generated"]
    pauses = [
        round(1000 * (second["start_s"] - first["end_s"]))
        for first, second in pairwise(played)
        if f"{first['text']} {second['text']}" in generated
    ]
    gaps = [turn["timings_ms"]["first_audio"] for turn in turns]
    return {
        "turns": len(turns),
        "with_face": sum(turn["modalities"]["face"] for turn in turns),
        "faults": sum(event["event"] in ("fault", "audio_gap") for event in events),
        "first_audio_median_ms": round(statistics.median(gaps)),
        "first_audio_max_ms": max(gaps),
        "pauses_after_lead_in_ms": pauses,
    }


def main() -> None:
    voice = Voice(ModelStore(load_settings().cache_folder).voice(PARTICIPANT_VOICE), "cpu", 2)
    answers, results = [spoken(voice, text) for text in ANSWERS], machine()
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "agent", "serve", "--port", "0", "--out", out]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                watch = Watch(server)
                assert server.stdout
                address = server.stdout.readline().split()[-1]
                for name, camera in (("without_camera", False), ("with_camera", True)):
                    began, cpu_s = time.perf_counter(), watch.cpu_s
                    asyncio.run(be_interviewed(address, list(answers), camera))
                    cores = (watch.cpu_s - cpu_s) / (time.perf_counter() - began)
                    load = {"mean_cores": round(cores, 2), "peak_mb": watch.peak_mb}
                    results[name] = summarise(max(Path(out).iterdir())) | load
            finally:
                server.terminate()
    print(json.dumps(results))


if __name__ == "__main__":
    main()
