"""A participant: speaks each answer over WebRTC, with video, and notes when it hears sound."""

import asyncio
import contextlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from time import perf_counter

import av
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from skimage.data import astronaut
from tqdm import tqdm
from websockets.asyncio.client import ClientConnection, connect

from agent.live.peer import SpeechTrack, offer_only
from agent.live.workers import cancel
from gap.answers import AUDIBLE, Answer
from perception.speech import SAMPLE_RATE

FRAMES_PER_S = 15
QUIET_S = 0.8
GIVE_UP_S = 12.0


@dataclass
class Trace:
    """Times are `perf_counter`'s."""

    answers: list[tuple[float, float]] = field(default_factory=list)
    sound: list[float] = field(default_factory=list)  # When each audible 20 ms of the agent's voice arrived.
    captions: list[tuple[float, str, str]] = field(default_factory=list)
    pings_s: list[float] = field(default_factory=list)
    listening: bool = True


class Camera(MediaStreamTrack):
    """A swaying portrait at 640 by 480. It is encoded beforehand, as the client shares the server's cores."""

    kind = "video"

    def __init__(self) -> None:
        super().__init__()
        encoder = av.CodecContext.create("libvpx", "w")
        encoder.width, encoder.height, encoder.pix_fmt, encoder.bit_rate = 640, 480, "yuv420p", 500_000
        encoder.time_base, encoder.options = Fraction(1, FRAMES_PER_S), {"deadline": "realtime", "lag-in-frames": "0"}
        portrait, self._packets, self._sent = astronaut()[:240].repeat(2, 0).repeat(2, 1), [], 0
        for index in range(2 * FRAMES_PER_S):
            left = 120 + abs(index - FRAMES_PER_S)
            frame = av.VideoFrame.from_ndarray(portrait[:, left : left + 640].copy(), "rgb24").reformat(
                format="yuv420p"
            )
            frame.pts = index
            self._packets += map(bytes, encoder.encode(frame))

    async def recv(self) -> av.Packet:
        await asyncio.sleep(1 / FRAMES_PER_S)
        packet = av.Packet(self._packets[self._sent % len(self._packets)])
        packet.pts, packet.time_base, self._sent = self._sent, Fraction(1, FRAMES_PER_S), self._sent + 1
        return packet


async def be_interviewed(
    address: str, answers: Iterable[Answer], recording: bool = False, link: str | None = None
) -> Trace:
    consent = {"version": "1", "camera": True, "recording": recording}
    offer_only("127.0.0.1")
    peer, microphone, trace, tasks = RTCPeerConnection(RTCConfiguration([])), SpeechTrack(SAMPLE_RATE), Trace(), []
    peer.on("track", lambda track: tasks.append(asyncio.create_task(_hear(track, trace))))
    peer.addTrack(microphone)
    peer.addTransceiver(Camera(), "sendonly")
    await peer.setLocalDescription(await peer.createOffer())
    async with connect(address.replace("http", "ws") + "ws", proxy=None) as socket:
        await socket.send(
            json.dumps({"type": "offer", "sdp": peer.localDescription.sdp, "consent": consent, "link": link})
        )
        tasks += [asyncio.create_task(job) for job in (_read(socket, peer, trace), _ping(socket, trace))]
        await (_wait_for_reply(trace, perf_counter()) if answers else _wait_for_sound(trace))
        for answer in tqdm(answers, unit="answer", mininterval=30):
            began = perf_counter()
            await microphone.playout.play(answer.samples)
            trace.answers.append((began, perf_counter()))
            await _wait_for_reply(trace, perf_counter())
        await socket.send('{"type": "end"}')
        with contextlib.suppress(TimeoutError):  # Harken closes it once the log is saved; Pipecat never does.
            await asyncio.wait_for(socket.wait_closed(), GIVE_UP_S)
        await cancel(*tasks)
    await peer.close()
    return trace


async def _wait_for_sound(trace: Trace) -> None:
    async with asyncio.timeout(GIVE_UP_S):
        while not trace.sound:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def _wait_for_reply(trace: Trace, since: float) -> None:
    while True:
        await asyncio.sleep(0.05)
        last = max([since, *trace.sound[-1:]])
        if perf_counter() - last > (QUIET_S if last > since and trace.listening else GIVE_UP_S):
            return


async def _hear(track: MediaStreamTrack, trace: Trace) -> None:
    while True:
        frame = await track.recv()
        if track.kind == "audio" and np.abs(frame.to_ndarray() / 32768).max() > 2 * AUDIBLE:
            trace.sound.append(perf_counter())


async def _read(socket: ClientConnection, peer: RTCPeerConnection, trace: Trace) -> None:
    async for raw in socket:
        message = json.loads(raw)
        if message["type"] == "answer":
            await peer.setRemoteDescription(RTCSessionDescription(message["sdp"], "answer"))
        elif message["type"] == "state":
            trace.listening = message["state"] == "listening"
        elif message["type"] == "caption" and message["final"]:
            trace.captions.append((perf_counter(), message["speaker"], message["text"]))
        elif message["type"] == "hold" and message["on"]:
            await socket.send('{"type": "continue"}')


async def _ping(socket: ClientConnection, trace: Trace) -> None:
    """The server's event loop answers a ping, so on loopback the round trip is its lag."""
    while True:
        trace.pings_s.append(await (await socket.ping()))
        await asyncio.sleep(0.2)
