"""A WebSocket's JSON messages, both ways, within stated limits."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from agent.live.workers import cancel

MAX_MESSAGE_BYTES = 64_000
MESSAGES_PER_S, BURST = 10, 40
OUTBOX_MESSAGES = 1000
FIRST_MESSAGE_S = 15.0
FLUSH_S = 5.0

Message = TypeVar("Message")


class Refusal(Exception):
    """Its message is for the person at the page, and its code for the page."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Channel(Generic[Message]):
    def __init__(self, socket: ServerConnection, kinds: TypeAdapter[Message]) -> None:
        self._socket, self._kinds = socket, kinds
        self._outbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue(OUTBOX_MESSAGES)
        self._allowance, self._last_s = float(BURST), asyncio.get_running_loop().time()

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

    def show(self, message: dict[str, Any] | None) -> None:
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
                self._count()
                try:
                    yield self._parse(raw)
                except Refusal as refusal:
                    self.refuse(refusal)

    async def closed(self) -> None:
        await self._socket.wait_closed()

    def _count(self) -> None:
        now_s = asyncio.get_running_loop().time()
        self._allowance, self._last_s = min(BURST, self._allowance + (now_s - self._last_s) * MESSAGES_PER_S) - 1, now_s
        if self._allowance < 0:
            raise Refusal("too fast", f"The page sent more than {MESSAGES_PER_S} messages a second.")

    def _parse(self, raw: str | bytes) -> Message:
        try:
            return self._kinds.validate_json(raw)
        except ValidationError as failure:
            error = failure.errors()[0]
            where = ".".join(map(str, error["loc"])) or "message"
            raise Refusal("malformed", f"A request was not understood ({where}: {error['type']}).") from None

    async def _send(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while (message := await self._outbox.get()) is not None:
                await self._socket.send(json.dumps(message))
