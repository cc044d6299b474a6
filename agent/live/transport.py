"""What carries sound and picture between a page and its interview: `Peer` or `SocketTransport`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from agent.live.playout import Playout
from perception.arrays import Floats, Pixels

MAX_FRAME_PIXELS = 1920 * 1080


@dataclass(frozen=True)
class Media:
    """The interview's end. Audio is 16 kHz mono, and a picture is decoded only if it is called for."""

    playout: Playout
    on_audio: Callable[[Floats], None]
    on_picture: Callable[[Callable[[], Pixels]], None]
    on_too_large: Callable[[], None]


class Transport(Protocol):
    name: str

    async def carry(self, media: Media) -> None:
        """Both ways, until it is cancelled or its connection is lost."""
