"""A real server on loopback with stand-in models, and the participants and operators who visit it."""

import asyncio
import contextlib
import json
import ssl
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription, VideoStreamTrack
from av import VideoFrame
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from agent.live.endpoint import Endpoint
from agent.live.peer import SpeechTrack
from agent.live.server import serving
from agent.live.service import Service
from agent.live.workers import cancel
from agent.models.voice import Clip
from agent.records.reading import read_interview
from agent.study.plan import Study
from perception.face.embedding import FACE_KIND
from perception.speech.transcript import Transcript
from tests.support import RATE, portrait, stand_in_models

PATIENCE_S = 60
CONSENT = {"version": "1", "camera": False, "recording": False}
ORDINARY = "I take the bus to work on most days"
TONE = 0.3 * np.sin(np.arange(RATE) * 0.2, dtype=np.float32)


def quick_models(overrides=None, sees=False):
    """Each line of the agent's is a tenth of a second of tone."""
    models = stand_in_models(overrides, face_kind=FACE_KIND if sees else None)
    models.faces = SimpleNamespace(read=lambda pixels: np.ones(4, np.float32))
    models.voice = SimpleNamespace(speak=lambda text: Clip(TONE[:1600]), sample_rate=RATE)
    models.transcriber = SimpleNamespace(transcribe=lambda samples: Transcript("I lost my hat."))
    return models


class Camera(VideoStreamTrack):
    def __init__(self, pixels):
        super().__init__()
        self._pixels = pixels

    async def recv(self):
        for _ in range(3):
            pts, time_base = await self.next_timestamp()
        frame = VideoFrame.from_ndarray(self._pixels, "rgb24")
        frame.pts, frame.time_base = pts, time_base
        return frame


class Visitor:
    """One WebSocket, which keeps all that it is sent."""

    def __init__(self, address, path="ws", tls=None):
        self._address, self._tls = address.replace("http", "ws", 1) + path, tls
        self.messages, self.voice, self._read, self._peer = [], b"", 0, None

    async def open(self, **first):
        self.socket = await connect(self._address, proxy=None, ssl=self._tls)
        self._reader = asyncio.create_task(self._listen())
        if first:
            await self.send(**first)
        return self

    async def call(self, pixels=None, **fields):
        self._peer, self.microphone = RTCPeerConnection(RTCConfiguration([])), SpeechTrack(RATE)
        self._peer.addTrack(self.microphone)
        if pixels is not None:
            self._peer.addTransceiver(Camera(pixels), "sendonly")
        await self._peer.setLocalDescription()
        return await self.open(**{"type": "offer", "sdp": self._peer.localDescription.sdp, "consent": CONSENT} | fields)

    async def join(self, **fields):
        """With no WebRTC."""
        return await self.open(**{"type": "offer", "consent": CONSENT} | fields)

    async def send(self, type, **fields):
        await self.socket.send(json.dumps({"type": type, **fields}))

    async def expect(self, type, holds=lambda message: True, **fields):
        """The next such message, after the one last expected."""
        async with asyncio.timeout(PATIENCE_S):
            while True:
                while self._read < len(self.messages):
                    message, self._read = self.messages[self._read], self._read + 1
                    if (fields | {"type": type}).items() <= message.items() and holds(message):
                        return message
                assert not self._reader.done(), f"closed without a {type} {fields}: {self.messages[-3:]}"
                await asyncio.sleep(0.01)

    async def event(self, kind, **fields):
        wanted = fields | {"event": kind}
        return (await self.expect("event", lambda message: wanted.items() <= message["event"].items()))["event"]

    async def asked(self):
        """Wait until a question stands and the agent listens."""
        await self.expect("question", open=True)
        await self.expect("state", state="listening")

    async def answer(self, text):
        await self.send("typed", text=text)
        await self.expect("caption", speaker="you", final=True)
        await self.asked()

    async def leave(self):
        await self.send("end")
        return await self.expect("ended")

    @property
    def said(self):
        return [message["text"] for message in self.messages if message.get("speaker") == "agent"]

    async def close(self):
        await self.socket.close()
        await cancel(self._reader)
        if self._peer:
            await self._peer.close()

    async def _listen(self):
        with contextlib.suppress(ConnectionClosed):
            async for raw in self.socket:
                if isinstance(raw, bytes):
                    self.voice += raw
                elif (message := json.loads(raw))["type"] != "alive":
                    self.messages.append(message)
                    if message["type"] == "answer" and self._peer:
                        await self._peer.setRemoteDescription(RTCSessionDescription(message["sdp"], "answer"))


class Lab:
    def __init__(self, service, address, tls):
        self.service, self.address, self.out, self._tls, self.visitors = service, address, service.out, tls, []

    def visitor(self, path="ws"):
        self.visitors.append(Visitor(self.address, path, self._tls))
        return self.visitors[-1]

    async def participant(self, camera=False, recording=False, **fields):
        """One who has been asked the first question."""
        consent = CONSENT | {"camera": camera, "recording": recording}
        visitor = await self.visitor().call(**{"pixels": portrait() if camera else None, "consent": consent} | fields)
        visitor.keys = await visitor.expect("began")
        visitor.name = self.service.resumable(visitor.keys["resume"]).name
        await visitor.asked()
        return visitor

    async def refusal(self, **fields):
        return await (await self.visitor().call(**fields)).expect("error")

    async def operator(self):
        visitor = await self.visitor("console-ws").open(type="login", token=self.service.console_token)
        await visitor.expect("welcome")
        return visitor

    async def get(self, path, **headers):
        """The status, and all that follows it. The path is sent exactly as given."""
        host = self.address.split("/")[2]
        reader, writer = await asyncio.open_connection("127.0.0.1", int(host.split(":")[1]), ssl=self._tls)
        lines = [f"GET {path} HTTP/1.1", *(f"{name}: {value}" for name, value in ({"Host": host} | headers).items())]
        writer.write("\r\n".join([*lines, "", ""]).encode())
        response = (await reader.read()).decode()
        writer.close()
        return int(response.split()[1]), response

    def logged(self, visitor):
        return read_interview(self.out / visitor.name)


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@contextlib.asynccontextmanager
async def open_lab(out, overrides=None, models=None, media_address="127.0.0.1", alone=True):
    """It fails if a task outlives the server, unless another lab is open."""
    models = models or quick_models(overrides)
    out.mkdir(mode=0o700, exist_ok=True)
    server = models.settings.server
    endpoint = replace(Endpoint.check("127.0.0.1", server, out), media_address=media_address)
    tls = ssl.create_default_context(cafile=server.certificate) if server.certificate else None
    service = Service(models, models.settings.load_protocol(), out, Study(out) if Study.exists(out) else None)
    with endpoint.listen(0) as listening:
        lab = Lab(service, f"{endpoint.scheme}://127.0.0.1:{listening.getsockname()[1]}/", tls)
        try:
            async with serving(service, endpoint, listening):
                yield lab
        finally:
            for visitor in lab.visitors:
                await visitor.close()
    await until(lambda: not alone or asyncio.all_tasks() == {asyncio.current_task()})


@contextlib.contextmanager
def lab_for_browsers(out, overrides=None, models=None):
    """In a thread, as browsers are driven by calls that block. It offers the addresses that `harken serve` does."""
    opened, done = Future(), Future()

    async def run():
        async with open_lab(out, overrides, models, media_address=None) as lab:
            loop = asyncio.get_running_loop()
            lab.run = lambda job: asyncio.run_coroutine_threadsafe(job, loop).result()
            opened.set_result(lab)
            await asyncio.wrap_future(done)

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(asyncio.run, run())
        try:
            yield opened.result(PATIENCE_S)
        finally:
            done.set_result(None)
            running.result()
