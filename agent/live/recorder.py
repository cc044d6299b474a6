"""With consent, stores each side's sound, the picture and each turn's features, all on the log's clock.

Every file is whole after each write, so that it opens after a crash.
"""

import os
import struct
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, cast

import av
import numpy as np
from av.container import OutputContainer
from av.video.stream import VideoStream

from agent.live.workers import Worker
from agent.records.log import create_private
from agent.records.media import AGENT_AUDIO, PARTICIPANT_AUDIO, VIDEO, save_signals
from perception.arrays import Floats, Pixels
from perception.opportunity.signals import Signals
from perception.speech import SAMPLE_RATE

LONG_SIDE_PX = 480
MAX_FRAMES_PER_S = 15
MILLISECOND = Fraction(1, 1000)
VIDEO_BITS_PER_S = 400_000
WAVE_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")


class _Wave:
    """A 16-bit mono WAV file that goes on from where it ends, which the `wave` module cannot do."""

    def __init__(self, file: IO[bytes], rate: int) -> None:
        self._file, self._rate = file, rate
        self.samples = max(0, file.seek(0, os.SEEK_END) - WAVE_HEADER.size) // 2

    def write(self, start_s: float, samples: Floats) -> None:
        """After silence up to `start_s`, if the file is shorter."""
        silence = bytes(2 * max(0, round(start_s * self._rate) - self.samples))
        pcm = silence + (np.clip(samples, -1, 1) * 32767).round().astype("<i2").tobytes()
        self._file.seek(WAVE_HEADER.size + 2 * self.samples)
        self._file.write(pcm)
        self.samples += len(pcm) // 2
        size, form = 2 * self.samples, (16, 1, 1, self._rate, 2 * self._rate, 2, 16)
        self._file.seek(0)
        self._file.write(WAVE_HEADER.pack(b"RIFF", 36 + size, b"WAVEfmt ", *form, b"data", size))
        self._file.flush()


class Recorder:
    """It writes in a thread of its own. A file that fails is reported to `on_fault` and written no further."""

    def __init__(self, folder: Path, voice_rate: int, on_fault: Callable[[str, Exception], None]) -> None:
        self._folder, self._on_fault = folder, on_fault
        self._worker, self._files = Worker("recorder"), ExitStack()
        self._rates = {PARTICIPANT_AUDIO: SAMPLE_RATE, AGENT_AUDIO: voice_rate}
        self._sounds: dict[str, _Wave] = {}
        self._video: VideoStream | None = None
        self._encoding: Future[None] | None = None
        self._last_frame_s = -1.0
        self._failed: set[str] = set()
        earlier = folder / PARTICIPANT_AUDIO
        self.start_s = max(0, earlier.stat().st_size - WAVE_HEADER.size) / 2 / SAMPLE_RATE if earlier.exists() else 0.0

    def hear(self, start_s: float, samples: Floats) -> None:
        """The participant's samples are the clock, which this server took up at `start_s`."""
        self._queue(PARTICIPANT_AUDIO, self._write_sound, PARTICIPANT_AUDIO, start_s, samples)

    def say(self, start_s: float, samples: Floats) -> None:
        self._queue(AGENT_AUDIO, self._write_sound, AGENT_AUDIO, start_s, samples)

    def see(self, time_s: float, picture: Callable[[], Pixels]) -> None:
        """A frame that comes while the last is being encoded is dropped."""
        if time_s - self._last_frame_s >= 0.9 / MAX_FRAMES_PER_S and (not self._encoding or self._encoding.done()):
            self._last_frame_s, self._encoding = time_s, self._queue(VIDEO, self._write_frame, time_s, picture)

    def keep_signals(self, turn: int, signals: Sequence[Signals]) -> None:
        if signals:
            self._queue("features", save_signals, self._folder, turn, signals)

    async def close(self) -> None:
        if participant := self._sounds.get(PARTICIPANT_AUDIO):
            self.say(participant.samples / SAMPLE_RATE, np.zeros(0, np.float32))
        await self._worker.run(self._attempt, "its last moments", self._files.close)
        self._worker.close()

    def _queue(self, name: str, write: Callable[..., None], *arguments: Any) -> "Future[None]":
        return self._worker.submit(self._attempt, name, write, *arguments)

    def _attempt(self, name: str, write: Callable[..., None], *arguments: Any) -> None:
        try:
            if name not in self._failed:
                write(*arguments)
        except Exception as error:
            self._failed.add(name)
            self._on_fault(name, error)

    def _write_sound(self, name: str, start_s: float, samples: Floats) -> None:
        if name not in self._sounds:
            (self._folder / name).touch(0o600)
            self._sounds[name] = _Wave(self._files.enter_context((self._folder / name).open("r+b")), self._rates[name])
        self._sounds[name].write(start_s, samples)

    def _write_frame(self, time_s: float, picture: Callable[[], Pixels]) -> None:
        pixels = np.ascontiguousarray(picture())
        video = self._video = self._video or self._open_video(pixels.shape[1], pixels.shape[0])
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(video.width, video.height, "yuv420p")
        frame.pts, frame.time_base = round(1000 * time_s), MILLISECOND
        cast(OutputContainer, video.container).mux(video.encode(frame))
        self._picture_file.flush()

    def _open_video(self, width: int, height: int) -> VideoStream:
        """At one size, as WebRTC changes its own with the network."""
        earlier = len(list(self._folder.glob("video*.webm")))  # From before a restart.
        name = f"video-{earlier + 1}.webm" if earlier else VIDEO
        file = self._picture_file = self._files.enter_context(create_private(self._folder / name))
        crash_proof = {"cluster_time_limit": "1000", "flush_packets": "1"}
        container = self._files.enter_context(av.open(file, "w", "webm", options=crash_proof))
        at_once = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}
        video = container.add_stream("libvpx", rate=MAX_FRAMES_PER_S, options=at_once)
        assert isinstance(video, VideoStream)
        scale = LONG_SIDE_PX / max(width, height)
        video.width, video.height = (max(2, 2 * round(side * scale / 2)) for side in (width, height))
        video.pix_fmt, video.bit_rate = "yuv420p", VIDEO_BITS_PER_S
        video.codec_context.time_base, video.codec_context.thread_count = MILLISECOND, 1
        return video
