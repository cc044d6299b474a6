"""The WebRTC connection to one browser: audio and video in, speech out."""

import asyncio
import contextlib
import ipaddress
from collections.abc import Sequence
from fractions import Fraction
from functools import partial

import aioice.ice
import av
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCIceServer, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

from agent.live.playout import Playout
from agent.live.transport import MAX_FRAME_PIXELS, Media
from agent.live.workers import cancel
from agent.settings.schema import IceServer
from perception.recordings.media import Downmixer, to_pixels

MAX_CANDIDATES = 8

_machine_addresses = aioice.ice.get_host_addresses


def offer_only(address: str | None, loopback: bool = False) -> None:
    """With no address, all of the machine's are offered. aioice has no option for either, and skips loopback."""

    def addresses(use_ipv4: bool, use_ipv6: bool) -> list[str]:
        return [address] if address else _machine_addresses(use_ipv4, use_ipv6) + ["127.0.0.1"] * loopback

    aioice.ice.get_host_addresses = addresses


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
        speech, rate = self.playout.next_frame(), self.playout.sample_rate
        frame = av.AudioFrame.from_ndarray(
            np.pad(speech, (0, self.playout.frame_samples - len(speech)))[None], "s16", "mono"
        )
        frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
        frame.pts, self._sent = self._sent, self._sent + frame.samples
        return frame


class Peer:
    name = "webrtc"

    def __init__(self, sample_rate: int, ice_servers: Sequence[IceServer] = ()) -> None:
        # Always a list: given none, aiortc would ask a third party's STUN server.
        servers = [RTCIceServer(server.url, server.username, server.credential) for server in ice_servers]
        self._connection = RTCPeerConnection(RTCConfiguration(servers))
        self._crosses_nat = bool(servers)
        self._readers: list[asyncio.Task[None]] = []
        self._speech = SpeechTrack(sample_rate)
        self._media: Media | None = None
        self._answering: asyncio.Task[str] | None = None
        self._closing: asyncio.Task[None] | None = None
        self._lost, self.connected = asyncio.Event(), asyncio.Event()
        self._connection.on("track", self._on_track)
        self._connection.on("connectionstatechange", self._on_state)

    async def answer(self, offer: str) -> str:
        """Shielded, as aioice would leave its questions to a STUN or TURN server running."""
        self._answering = asyncio.create_task(self._answer(offer))
        return await asyncio.shield(self._answering)

    async def carry(self, media: Media) -> None:
        silence, self._speech.playout, self._media = self._speech.playout, media.playout, media
        try:
            await self._lost.wait()
        finally:
            self._speech.playout, self._media = silence, None

    def close(self) -> asyncio.Task[None]:
        """It may be called again, to wait for the end."""
        self._closing = self._closing or asyncio.create_task(self._close())
        return self._closing

    async def _answer(self, offer: str) -> str:
        await self._connection.setRemoteDescription(RTCSessionDescription(vetted(offer, self._crosses_nat), "offer"))
        if sorted(part.kind for part in self._connection.getTransceivers()) not in (["audio"], ["audio", "video"]):
            raise ValueError("an offer must have one audio track and at most one video track")
        self._connection.addTrack(self._speech)
        await self._connection.setLocalDescription(await self._connection.createAnswer())
        return self._connection.localDescription.sdp

    async def _close(self) -> None:
        if self._answering:
            await asyncio.gather(self._answering, return_exceptions=True)
        await cancel(*self._readers)
        await self._connection.close()

    def _on_state(self) -> None:
        if self._connection.connectionState == "connected":
            self.connected.set()
        elif self._connection.connectionState in ("failed", "closed"):
            self._lost.set()

    def _on_track(self, track: MediaStreamTrack) -> None:
        self._readers.append(asyncio.create_task(self._drain(track)))

    async def _drain(self, track: MediaStreamTrack) -> None:
        """aiortc's receive queues are unbounded, so every track is read whether or not it is wanted."""
        downmixer = Downmixer()
        with contextlib.suppress(MediaStreamError):
            while True:
                frame = await track.recv()
                if not (media := self._media):
                    continue
                if isinstance(frame, av.AudioFrame):
                    media.on_audio(downmixer.convert(frame))
                elif isinstance(frame, av.VideoFrame) and frame.width * frame.height <= MAX_FRAME_PIXELS:
                    media.on_picture(partial(to_pixels, frame))
                else:
                    media.on_too_large()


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
