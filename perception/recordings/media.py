"""Audio and video from any file that PyAV opens, a piece at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from perception.arrays import Floats, Pixels
from perception.speech import SAMPLE_RATE

MAX_FRAME_PIXELS = 4096 * 4096
WORKING_WIDTH_PX = 640


class Downmixer:
    """Any layout, rate and sample format to mono float at `SAMPLE_RATE`."""

    def __init__(self) -> None:
        self._resampler = av.AudioResampler("fltp", None, SAMPLE_RATE)

    def convert(self, frame: av.AudioFrame | None) -> Floats:
        """None flushes what the resampler still holds."""
        if frame is not None:
            frame.pts = None  # Gaps and repeats in the timestamps would upset the resampler.
        parts = [part.to_ndarray().mean(0) for part in self._resampler.resample(frame)]
        return np.asarray(np.nan_to_num(np.concatenate([np.zeros(0), *parts]), posinf=0, neginf=0), np.float32)


def to_pixels(frame: av.VideoFrame) -> Pixels:
    """RGB, upright, and no larger than the face finder needs."""
    scale = min(1.0, WORKING_WIDTH_PX / frame.width)
    rgb = frame.to_ndarray(format="rgb24", width=round(frame.width * scale), height=round(frame.height * scale))
    return np.asarray(np.rot90(rgb, round(frame.rotation / 90)), dtype=np.uint8)


def audio_chunks(source: Path, name: str) -> Iterator[Floats]:
    with _opened(source, name) as container:
        if not container.streams.audio:
            raise ValueError(f"{name} has no audio track; give a recording with sound")
        downmixer = Downmixer()
        for frame in container.decode(audio=0):
            yield downmixer.convert(frame)
        yield downmixer.convert(None)


def read_audio(path: Path) -> Floats:
    return np.concatenate(list(audio_chunks(path, str(path))))


def video_frames(source: Path, name: str, per_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """About `per_s` frames a second, timed from the start of the audio."""
    with _opened(source, name) as container:
        if not container.streams.video:
            return
        audio = container.streams.audio[0] if container.streams.audio else None
        origin_s = float(audio.start_time * audio.time_base) if audio and audio.start_time and audio.time_base else 0.0
        video = container.streams.video[0]
        if video.width * video.height > MAX_FRAME_PIXELS:
            raise ValueError(f"{name} has frames of {video.width}x{video.height}; scale them to 4096x4096 or less")
        due_s = 0.0
        for frame in container.decode(video):
            if frame.time is not None and frame.time - origin_s >= due_s:
                due_s = frame.time - origin_s + 1 / per_s - 1e-3
                yield frame.time - origin_s, frame


def has_video(source: Path, name: str) -> bool:
    with _opened(source, name) as container:
        return bool(container.streams.video)


def duration_s(source: Path, name: str) -> float | None:
    with _opened(source, name) as container:
        return container.duration / av.time_base if container.duration else None


@contextmanager
def _opened(source: Path, name: str) -> Iterator[InputContainer]:
    try:
        # A playlist could otherwise name an address on the network.
        with av.open(
            str(source.absolute()), "r", options={"protocol_whitelist": "file"}, metadata_errors="ignore"
        ) as container:
            yield container
    except av.FFmpegError as error:
        raise ValueError(f"{name} cannot be read as audio or video ({error.strerror}); check the file") from error
