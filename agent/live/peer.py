"""The WebRTC connection to one browser: audio and video in, speech out."""

import asyncio
import contextlib
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import cast

import aioice.ice
import av
import numpy as np
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

from perception.arrays import Floats, Pixels
from perception.recordings.media import Downmixer, to_pixels

FRAME_S = 0.02
PLAYOUT_SLACK_S = 10.0


def offer_only(address: str) -> None:
    """aioice offers every address but loopback, and has no option for it."""
    aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: [address]


class SpeechTrack(MediaStreamTrack):
    """Sends silence or the agent's speech, at the pace of real time, which aiortc does not keep for us."""

    kind = "audio"

    def __init__(self, sample_rate: int) -> None:
        super().__init__()
        self._sample_rate = sample_rate
        self._sent = 0
        self._began: float | None = None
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
            await asyncio.wait_for(self._finished.wait(), len(samples) / self._sample_rate + PLAYOUT_SLACK_S)
        finally:
            self._finished.set()

    async def recv(self) -> av.AudioFrame:
        now = asyncio.get_running_loop().time()
        self._began = self._began or now
        await asyncio.sleep(self._began + self._sent / self._sample_rate - now)
        pcm = np.zeros(round(FRAME_S * self._sample_rate), np.int16)
        if not self._finished.is_set():
            part = self._speech[self._position : self._position + len(pcm)]
            pcm[: len(part)] = part
            self._position += len(pcm)
            if self._position >= len(self._speech):
                self._finished.set()
        frame = av.AudioFrame.from_ndarray(pcm[None], "s16", "mono")
        frame.sample_rate, frame.pts, frame.time_base = self._sample_rate, self._sent, Fraction(1, self._sample_rate)
        self._sent += len(pcm)
        return frame


class Peer:
    def __init__(self, sample_rate: int) -> None:
        # Without the empty list, aiortc would ask a third party's STUN server.
        self._connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self._readers: list[asyncio.Task[None]] = []
        self.speech = SpeechTrack(sample_rate)
        self.connected = asyncio.Event()
        self.lost = asyncio.Event()
        self.on_audio: Callable[[Floats], None] = lambda samples: None
        self.on_picture: Callable[[Callable[[], Pixels]], None] = lambda pixels: None
        self._connection.on("track", self._on_track)
        self._connection.on("connectionstatechange", self._on_state)

    async def answer(self, offer: str) -> str:
        # The browser's checks reveal its address anyway. Its candidates could only make us look up
        # mDNS names, or send packets wherever an offer points.
        lines = [line for line in offer.splitlines() if not line.startswith(("a=candidate", "a=end-of-candidates"))]
        await self._connection.setRemoteDescription(RTCSessionDescription("\r\n".join([*lines, ""]), "offer"))
        if sorted(part.kind for part in self._connection.getTransceivers()) not in (["audio"], ["audio", "video"]):
            raise ValueError("an offer must have one audio track and at most one video track")
        self._connection.addTrack(self.speech)
        await self._connection.setLocalDescription(await self._connection.createAnswer())
        return self._connection.localDescription.sdp

    async def close(self) -> None:
        for reader in self._readers:
            reader.cancel()
        await asyncio.gather(*self._readers, return_exceptions=True)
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
                    self.on_audio(downmixer.convert(frame))
                else:
                    self.on_picture(partial(to_pixels, cast(av.VideoFrame, frame)))
