"""Sound and picture as binary messages of the page's WebSocket, for wherever WebRTC does not connect.

The page sends a byte for the kind, then 16 kHz audio or a JPEG. It is sent the voice, at the voice's own rate and only
while there is some. Audio is 16-bit little-endian mono both ways. web_client/socket-transport.js is the other end.
"""

import asyncio
import io
from functools import partial

import av
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from agent.live.channel import Channel, Refusal
from agent.live.messages import FromPage
from agent.live.transport import MAX_FRAME_PIXELS, Media
from perception.arrays import Pixels
from perception.recordings.media import to_pixels

AUDIO, PICTURE = b"\x01", b"\x02"
AUDIO_SAMPLES = 640  # 40 ms. With the channel's limit on messages, it bounds how fast a page can send sound.


class SocketTransport:
    name = "websocket"

    def __init__(self, channel: Channel[FromPage]) -> None:
        self._channel = channel

    async def carry(self, media: Media) -> None:
        loop, playout = asyncio.get_running_loop(), media.playout
        due_s = loop.time()
        with self._channel.taking_bytes(partial(_receive, media)):
            while True:
                if len(frame := playout.next_frame()):
                    self._channel.show(frame.astype("<i2").tobytes())
                due_s += playout.frame_samples / playout.sample_rate
                await asyncio.sleep(due_s - loop.time())


def _receive(media: Media, message: bytes) -> None:
    kind, body = message[:1], message[1:]
    if kind == AUDIO and len(body) == 2 * AUDIO_SAMPLES:
        media.on_audio(np.frombuffer(body, "<i2").astype(np.float32) / np.float32(32768))
    elif kind != PICTURE:
        raise Refusal("malformed", f"A binary message was neither {AUDIO_SAMPLES} samples of sound nor a picture.")
    elif _pixel_count(body) > MAX_FRAME_PIXELS:
        media.on_too_large()
    else:
        media.on_picture(partial(_decode, body))


def _pixel_count(jpeg: bytes) -> int:
    """From the header alone."""
    try:
        width, height = JpegImageFile(io.BytesIO(jpeg)).size
    except (OSError, SyntaxError, ValueError):
        raise Refusal("malformed", "A picture was not a JPEG.") from None
    return width * height


def _decode(jpeg: bytes) -> Pixels:
    return to_pixels(av.VideoFrame.from_image(JpegImageFile(io.BytesIO(jpeg))))
