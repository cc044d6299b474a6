"""Audio and video from any file that PyAV opens, a piece at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from perception.arrays import Floats, Pixels
from perception.speech import SAMPLE_RATE

MAX_FRAME_PIXELS = 4096 * 4096
WORKING_WIDTH_PX = 640
LEAST_GAP_S = 0.1


class Downmixer:
    """Any layout, rate and sample format to mono float at `SAMPLE_RATE`: one `channel`, or the mean of all."""

    def __init__(self, channel: int | None = None) -> None:
        self._channel = channel
        self._resampler = av.AudioResampler("fltp", None, SAMPLE_RATE)
        self._form: tuple[str, str, int] | None = None

    def convert(self, frame: av.AudioFrame | None) -> Floats:
        """None flushes what the resampler still holds."""
        frames = []
        if frame is not None:
            frame.pts = None  # Gaps and repeats in the timestamps would upset the resampler.
            form = frame.format.name, frame.layout.name, frame.sample_rate
            if self._form not in (None, form):
                frames, self._resampler = self._resampler.resample(None), av.AudioResampler("fltp", None, SAMPLE_RATE)
            self._form = form
        planes = [part.to_ndarray() for part in (*frames, *self._resampler.resample(frame))]
        parts = [part.mean(0) if self._channel is None else part[self._channel % len(part)] for part in planes]
        return np.asarray(np.nan_to_num(np.concatenate([np.zeros(0), *parts]), posinf=0, neginf=0), np.float32)


def to_pixels(frame: av.VideoFrame) -> Pixels:
    """RGB, upright, and no larger than the face finder needs."""
    scale = min(1.0, WORKING_WIDTH_PX / frame.width)
    rgb = frame.to_ndarray(format="rgb24", width=round(frame.width * scale), height=round(frame.height * scale))
    return np.asarray(np.rot90(rgb, round(frame.rotation / 90)), dtype=np.uint8)


def track_channels(source: Path, name: str) -> list[int]:
    """How many channels each audio track has."""
    with _opened(source, name) as container:
        counts = [track.channels if track.codec_context else 0 for track in container.streams.audio]
    if not any(counts):
        raise ValueError(f"{name} has no audio track; give a recording with sound")
    return counts


def audio_chunks(
    source: Path, name: str, track: int = 0, channel: int | None = None, note: Callable[[str], None] = lambda _: None
) -> Iterator[Floats]:
    """Sound that is missing or damaged becomes silence, so that what follows keeps its time."""
    with _opened(source, name) as container:
        if not container.streams.audio:
            raise ValueError(f"{name} has no audio track; give a recording with sound")
        downmixer, origin_s = Downmixer(channel), _origin_s(container)
        now_s, gaps, damaged = 0.0, list[tuple[float, float]](), 0
        for packet in container.demux(audio=track):
            try:
                frames = packet.decode()
            except av.FFmpegError:  # Such as the header of a second file that was joined on.
                damaged += 1
                continue
            for frame in frames:
                assert isinstance(frame, av.AudioFrame)
                gap_s = 0.0 if frame.time is None else frame.time - origin_s - now_s
                if gap_s <= -LEAST_GAP_S:  # The clock began again.
                    origin_s += gap_s
                elif gap_s >= LEAST_GAP_S:
                    gaps += [(now_s, gap_s)] * (now_s > 0)
                    now_s += gap_s
                    yield from _silence(round(gap_s * SAMPLE_RATE))
                now_s += frame.samples / frame.sample_rate
                yield downmixer.convert(frame)
        if damaged and not now_s:
            raise ValueError(f"{name} has no sound that can be decoded; check the file")
        yield downmixer.convert(None)
    if gaps:
        total_s = sum(length_s for _, length_s in gaps)
        note(f"{total_s:.1f} s of sound are missing, first at {gaps[0][0]:.1f} s; later times are kept")
    if damaged:
        note(f"{damaged} packets of the audio could not be decoded, and were skipped")


def _silence(samples: int) -> Iterator[Floats]:
    for done in range(0, samples, SAMPLE_RATE):
        yield np.zeros(min(SAMPLE_RATE, samples - done), np.float32)


def read_audio(path: Path) -> Floats:
    return np.concatenate(list(audio_chunks(path, str(path))))


def video_frames(source: Path, name: str, per_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """About `per_s` frames a second, on the same clock as the audio."""
    with _opened(source, name) as container:
        if not container.streams.video:
            return
        origin_s = _origin_s(container)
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


def _origin_s(container: InputContainer) -> float:
    """Where a player's clock begins. The silent video of a live interview is on its log's clock."""
    return (container.start_time or 0) / av.time_base if container.streams.audio else 0.0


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
