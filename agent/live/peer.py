"""The WebRTC connection to one browser: audio and video in, speech out."""

import asyncio
import contextlib
import ipaddress
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import aioice.ice
import av
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCIceServer, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

from agent.live.workers import cancel
from agent.settings.schema import IceServer
from perception.arrays import Floats, Pixels
from perception.recordings.media import Downmixer, to_pixels

FRAME_S = 0.02
PLAYOUT_SLACK_S = 10.0
MAX_FRAME_PIXELS = 1920 * 1080
MAX_CANDIDATES = 8

_machine_addresses = aioice.ice.get_host_addresses


def offer_only(address: str | None) -> None:
    """aioice offers every address but loopback, and has no option for it. None leaves it so."""
    aioice.ice.get_host_addresses = (lambda use_ipv4, use_ipv6: [address]) if address else _machine_addresses


class Playout:
    """The line being spoken, and how far it has got. It belongs to the interview, and a connection draws on it."""

    def __init__(self, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self._speech = np.zeros(0, np.int16)
        self._position = 0
        self._finished = asyncio.Event()

    @property
    def played_share(self) -> float:
        return min(1.0, self._position / max(len(self._speech), 1))

    async def play(self, samples: Floats) -> None:
        self._speech, self._position = (np.clip(samples, -1, 1) * 32767).astype(np.int16), 0
        self._finished.clear()
        try:
            await asyncio.wait_for(self._finished.wait(), len(samples) / self.sample_rate + PLAYOUT_SLACK_S)
        finally:
            self._finished.set()

    def next_frame(self) -> av.AudioFrame:
        pcm = np.zeros(round(FRAME_S * self.sample_rate), np.int16)
        if not self._finished.is_set():
            part = self._speech[self._position : self._position + len(pcm)]
            pcm[: len(part)] = part
            self._position += len(pcm)
            if self._position >= len(self._speech):
                self._finished.set()
        frame = av.AudioFrame.from_ndarray(pcm[None], "s16", "mono")
        frame.sample_rate, frame.time_base = self.sample_rate, Fraction(1, self.sample_rate)
        return frame


class SpeechTrack(MediaStreamTrack):
    """Sends silence or speech, at the pace of real time, which aiortc does not keep for us."""

    kind = "audio"

    def __init__(self, sample_rate: int) -> None:
        super().__init__()
        self.playout = Playout(sample_rate)
        self._sent = 0
        self._began: float | None = None

    async def recv(self) -> av.AudioFrame:
        now = asyncio.get_running_loop().time()
        self._began = self._began or now
        await asyncio.sleep(self._began + self._sent / self.playout.sample_rate - now)
        frame = self.playout.next_frame()
        frame.pts, self._sent = self._sent, self._sent + frame.samples
        return frame


class Peer:
    def __init__(self, sample_rate: int, ice_servers: Sequence[IceServer] = ()) -> None:
        # Always a list: given none, aiortc would ask a third party's STUN server.
        servers = [RTCIceServer(server.url, server.username, server.credential) for server in ice_servers]
        self._connection = RTCPeerConnection(RTCConfiguration(servers))
        self._crosses_nat = bool(servers)
        self._readers: list[asyncio.Task[None]] = []
        self._speech = SpeechTrack(sample_rate)
        self.connected = asyncio.Event()
        self.lost = asyncio.Event()
        self.unplug()
        self._connection.on("track", self._on_track)
        self._connection.on("connectionstatechange", self._on_state)

    def plug_into(
        self,
        playout: Playout,
        on_audio: Callable[[Floats], None],
        on_picture: Callable[[Callable[[], Pixels]], None],
        on_too_large: Callable[[], None],
    ) -> None:
        self._speech.playout, self._on_audio, self._on_picture = playout, on_audio, on_picture
        self._on_too_large: Callable[[], None] | None = on_too_large

    def unplug(self) -> None:
        self.plug_into(Playout(self._speech.playout.sample_rate), lambda _: None, lambda _: None, lambda: None)

    async def answer(self, offer: str) -> str:
        await self._connection.setRemoteDescription(RTCSessionDescription(vetted(offer, self._crosses_nat), "offer"))
        if sorted(part.kind for part in self._connection.getTransceivers()) not in (["audio"], ["audio", "video"]):
            raise ValueError("an offer must have one audio track and at most one video track")
        self._connection.addTrack(self._speech)
        await self._connection.setLocalDescription(await self._connection.createAnswer())
        return self._connection.localDescription.sdp

    async def close(self) -> None:
        await cancel(*self._readers)
        await self._connection.close()

    def _on_state(self) -> None:
        if self._connection.connectionState == "connected":
            self.connected.set()
        elif self._connection.connectionState in ("failed", "closed"):
            self.lost.set()

    def _on_track(self, track: MediaStreamTrack) -> None:
        self._readers.append(asyncio.create_task(self._drain(track)))

    async def _drain(self, track: MediaStreamTrack) -> None:
        """aiortc's receive queues are unbounded, so every track is read whether or not it is wanted."""
        downmixer = Downmixer()
        with contextlib.suppress(MediaStreamError):
            while True:
                frame = await track.recv()
                if isinstance(frame, av.AudioFrame):
                    self._on_audio(downmixer.convert(frame))
                elif isinstance(frame, av.VideoFrame) and frame.width * frame.height <= MAX_FRAME_PIXELS:
                    self._on_picture(partial(to_pixels, frame))
                elif report := self._on_too_large:
                    self._on_too_large = None
                    report()


def vetted(offer: str, crosses_nat: bool) -> str:
    """The offer without candidates that would make us look up an mDNS name, or send packets into our own network.

    The browser's checks reveal its address anyway. Only a NAT or a relay on our side must be told it beforehand.
    """
    lines = offer.splitlines()
    if sum(line.startswith("m=") for line in lines) > 2:
        raise ValueError("an offer may have two tracks at most")
    public = [line for line in lines if crosses_nat and _is_public_candidate(line)][:MAX_CANDIDATES]
    kept = [line for line in lines if line in public or not line.startswith(("a=candidate", "a=end-of-candidates"))]
    return "\r\n".join([*kept, ""])


def _is_public_candidate(line: str) -> bool:
    try:
        address = ipaddress.ip_address(line.split()[4])
    except (IndexError, ValueError):
        return False
    return line.startswith("a=candidate") and address.is_global and not address.is_multicast
