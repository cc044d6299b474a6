"""One WebSocket: its WebRTC connection, its interview and its log, from the offer to the end."""

import asyncio
import contextlib
import json
import logging
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from agent.interviewer import interview_facts
from agent.live.conversation import Conversation
from agent.live.peer import Peer
from agent.live.workers import Workers, cancel
from agent.models import Models
from agent.records.log import InterviewLog
from agent.settings import Settings
from dialogue.protocol import Protocol

OFFER_DEADLINE_S = 30.0
CONNECT_DEADLINE_S = 20.0
LAST_WORDS_DEADLINE_S = 30.0
PLAYOUT_TAIL_S = 0.4
OUTBOX_MESSAGES = 1000

logger = logging.getLogger("harken")


@dataclass(frozen=True)
class Studio:
    """What all interviews share."""

    models: Models
    workers: Workers
    settings: Settings
    protocol: Protocol
    out: Path
    stopping: asyncio.Event


class Session:
    def __init__(self, socket: ServerConnection, studio: Studio) -> None:
        self._socket = socket
        self._studio = studio
        self._outbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue(OUTBOX_MESSAGES)

    async def run(self) -> None:
        peer = Peer(self._studio.models.voice.sample_rate)
        sender = asyncio.create_task(self._send())
        try:
            if await self._connect(peer):
                await self._interview(peer)
        except OSError as error:
            logger.error("An interview could not be saved in %s: %s", self._studio.out, error.strerror)
            self._show({"type": "error", "message": "The interview could not be saved. Please tell the researcher."})
        finally:
            self._show(None)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(sender, 5)
            await peer.close()

    async def _connect(self, peer: Peer) -> bool:
        try:
            offer = _parse(await asyncio.wait_for(self._socket.recv(), OFFER_DEADLINE_S))
            if offer.get("type") != "offer" or not isinstance(offer.get("sdp"), str):
                raise ValueError("the first message must be an offer")
            self._show({"type": "answer", "sdp": await peer.answer(offer["sdp"])})
        except ConnectionClosed:
            return False
        except Exception:  # aiortc's parser meets a bad offer with errors of every kind.
            self._show({"type": "error", "message": "The browser's request was not understood. Please reload."})
            return False
        waits = [peer.connected.wait(), self._socket.wait_closed(), self._studio.stopping.wait()]
        tasks = [asyncio.create_task(wait) for wait in waits]
        await asyncio.wait(tasks, timeout=CONNECT_DEADLINE_S, return_when=asyncio.FIRST_COMPLETED)
        await cancel(*tasks)
        if not peer.connected.is_set():
            message = "Sound could not be connected. Please use Chrome or Edge on the computer that runs Harken."
            self._show({"type": "error", "message": message})
        return peer.connected.is_set()

    async def _interview(self, peer: Peer) -> None:
        studio = self._studio
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        log = InterviewLog(studio.out / name, interview_facts("live", studio.settings, studio.protocol, studio.models))
        logger.info("Interview %s began", name)
        conversation = Conversation(
            studio.models, studio.workers, studio.settings, studio.protocol, log, peer.speech, self._show
        )
        listener = conversation.listener
        peer.on_audio, peer.on_picture = listener.push_audio, listener.push_picture
        listening = asyncio.create_task(listener.run())
        talking = asyncio.create_task(conversation.run())
        endings = [
            talking,
            asyncio.create_task(self._obey_page(conversation)),
            asyncio.create_task(_when(peer.lost, "the connection was lost")),
            asyncio.create_task(_when(studio.stopping, "the server was stopped")),
        ]
        how = "a fault"
        try:
            done, _ = await asyncio.wait([*endings, listening], return_when=asyncio.FIRST_COMPLETED)
            how = next(task for task in [*endings, listening] if task in done).result() or how
            if talking in done:
                await asyncio.sleep(PLAYOUT_TAIL_S)
        except Exception as error:
            logger.error("Interview %s met a fault: %s", name, type(error).__name__)
            log.event("fault", stage="interview", error=repr(error))
        finally:
            await cancel(*endings)
            peer.on_audio = lambda samples: None
            await self._wind_up(conversation, listening, log)
            await asyncio.to_thread(log.close, how)
            logger.info("Interview %s ended: %s", name, how)
        self._show({"type": "ended", "how": how})

    async def _wind_up(self, conversation: Conversation, listening: asyncio.Task[None], log: InterviewLog) -> None:
        try:
            async with asyncio.timeout(LAST_WORDS_DEADLINE_S):
                await conversation.listener.finish()
                await asyncio.wait([listening])
                await conversation.settle_the_rest()
        except Exception as error:  # The journal already has their words, and the log must still be closed.
            log.event("fault", stage="last words", error=repr(error))
        finally:
            await cancel(listening)

    async def _obey_page(self, conversation: Conversation) -> str:
        with contextlib.suppress(ConnectionClosed):
            async for message in self._socket:
                kind = _parse(message).get("type")
                if kind == "end":
                    return "the participant pressed End"
                if kind == "continue":
                    conversation.choose_to_go_on()
        return "the connection was lost"

    def _show(self, message: dict[str, Any] | None) -> None:
        """A page that has stopped reading loses its oldest messages."""
        if self._outbox.full():
            self._outbox.get_nowait()
        self._outbox.put_nowait(message)

    async def _send(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while (message := await self._outbox.get()) is not None:
                await self._socket.send(json.dumps(message))


def _parse(message: str | bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(message)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


async def _when(event: asyncio.Event, how: str) -> str:
    await event.wait()
    return how
