"""A WebSocket's messages, both ways, within stated limits."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from agent.live.workers import cancel

MAX_MESSAGE_BYTES = 64_000
MESSAGES_PER_S, BURST = 10, 40
MEDIA_PER_S, MEDIA_BURST = 50, 1000  # A page sends 30 a second, and those of a stall all at once.
OUTBOX_MESSAGES = 1000
FIRST_MESSAGE_S = 15.0
FLUSH_S = 5.0

Message = TypeVar("Message")


class Refusal(Exception):
    """Its message is for the person at the page, and its code for the page."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class _RateLimit:
    def __init__(self, per_s: int, burst: int) -> None:
        self._per_s, self._burst = per_s, burst
        self._allowance, self._last_s = float(burst), asyncio.get_running_loop().time()

    def count(self) -> None:
        now_s = asyncio.get_running_loop().time()
        self._allowance = min(self._burst, self._allowance + (now_s - self._last_s) * self._per_s) - 1
        self._last_s = now_s
        if self._allowance < 0:
            raise Refusal("too fast", f"The page sent more than {self._per_s} messages a second.")


class Channel(Generic[Message]):
    def __init__(self, socket: ServerConnection, kinds: TypeAdapter[Message]) -> None:
        self._socket, self._kinds = socket, kinds
        self._outbox: asyncio.Queue[dict[str, Any] | bytes | None] = asyncio.Queue(OUTBOX_MESSAGES)
        self._limit, self._media_limit = _RateLimit(MESSAGES_PER_S, BURST), _RateLimit(MEDIA_PER_S, MEDIA_BURST)
        self._on_bytes: Callable[[bytes], None] | None = None

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """A `Refusal` raised inside becomes the last message."""
        sender = asyncio.create_task(self._send())
        try:
            yield
        except Refusal as refusal:
            self.refuse(refusal)
        except ConnectionClosed:
            pass
        finally:
            self.show(None)
            await asyncio.wait([sender], timeout=FLUSH_S)
            await cancel(sender)

    @contextlib.contextmanager
    def taking_bytes(self, on_bytes: Callable[[bytes], None]) -> Iterator[None]:
        """Otherwise a binary message is malformed."""
        self._on_bytes = on_bytes
        try:
            yield
        finally:
            self._on_bytes = None

    def show(self, message: dict[str, Any] | bytes | None) -> None:
        """A page that has stopped reading loses its oldest messages."""
        if self._outbox.full():
            self._outbox.get_nowait()
        self._outbox.put_nowait(message)

    def refuse(self, refusal: Refusal) -> None:
        self.show({"type": "error", "code": refusal.code, "message": str(refusal)})

    async def first(self) -> Message:
        try:
            return self._parse(await asyncio.wait_for(self._socket.recv(), FIRST_MESSAGE_S))
        except TimeoutError:
            raise Refusal("malformed", "The page sent nothing. Please reload it.") from None

    async def rest(self) -> AsyncIterator[Message]:
        """Until the socket closes. A malformed message gets an error, and the next is read."""
        with contextlib.suppress(ConnectionClosed):
            async for raw in self._socket:
                (self._media_limit if isinstance(raw, bytes) else self._limit).count()
                try:
                    if isinstance(raw, bytes) and self._on_bytes:
                        self._on_bytes(raw)
                    else:
                        yield self._parse(raw)
                except Refusal as refusal:
                    self.refuse(refusal)

    def _parse(self, raw: str | bytes) -> Message:
        try:
            return self._kinds.validate_json(raw)
        except ValidationError as failure:
            raise Refusal("malformed", _in_plain_words(failure)) from None

    async def _send(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while (message := await self._outbox.get()) is not None:
                await self._socket.send(message if isinstance(message, bytes) else json.dumps(message))


def _in_plain_words(failure: ValidationError) -> str:
    """People can get only their own words wrong. Anything else is the page's fault."""
    error = failure.errors()[0]
    if error["type"] == "string_too_long":
        return f"That is too long. The limit is {error['ctx']['max_length']:,} characters."
    if error["type"] in ("string_too_short", "string_pattern_mismatch") and error["loc"][-1] == "text":
        return "Please write at least one word."
    return "A request was not understood. Please reload the page."
