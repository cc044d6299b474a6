"""One WebSocket of a participant's page, from its first message to the interview that it joins."""

import asyncio
import gc
import secrets
from collections.abc import Callable, Coroutine
from functools import cache, partial
from typing import Any

from websockets.asyncio.server import ServerConnection

from agent.interview.events import PauseSet, Pressed, Tapped
from agent.live.admission import Entrant, identify
from agent.live.channel import Channel, Refusal
from agent.live.interview import LiveInterview
from agent.live.messages import (
    MAX_TYPED_CHARACTERS,
    PAGE_MESSAGES,
    Button,
    Enquiry,
    FallBack,
    Hello,
    Leave,
    Offer,
    Return,
    Tap,
    Typed,
    Wait,
    Withdrawal,
)
from agent.live.peer import Peer
from agent.live.service import OBSTACLES, Service
from agent.live.socket_transport import SocketTransport
from agent.live.transport import Media, Transport
from agent.live.workers import cancel
from agent.study.erasure import code_digest
from agent.study.recruiting import Recruit

CONNECT_DEADLINE_S = 20.0
HEARTBEAT_S = 1.0  # The page takes a few seconds without one for a dead connection.
COLLECT_AFTER_S = 0.3
PRESSED_END = "the participant pressed End"


class Session:
    def __init__(self, socket: ServerConnection, service: Service) -> None:
        self._channel = Channel(socket, PAGE_MESSAGES)
        self._service = service
        self._new_key = secrets.token_hex(16)

    async def run(self) -> None:
        async with self._channel.opened():
            message = await self._channel.first()
            if isinstance(message, Hello):
                await self._greet(message)
            elif isinstance(message, Wait):
                await self._service.check_link(message.link)
                self._channel.show({"type": "queue", **self._service.queue(message.ticket)})
            elif isinstance(message, Return):
                self._channel.show({"type": "return", "way": await asyncio.to_thread(self._way_back, message.link)})
            elif isinstance(message, Withdrawal):
                await self._service.withdraw(message.code)
                self._service.withdrawn_codes.add(code_digest(message.code))
                self._channel.show({"type": "withdrawn"})
            elif isinstance(message, Enquiry):
                is_withdrawn = await asyncio.to_thread(self._is_withdrawn, message)
                self._channel.show({"type": "withdrawn" if is_withdrawn else "kept"})
            elif isinstance(message, Leave) and (interview := self._service.resumable(message.resume)):
                interview.end(PRESSED_END)
            elif isinstance(message, Offer):
                await _first_of(self._join(message), self._send_heartbeats())
            else:
                raise Refusal("malformed", "No interview is under way on this connection.")

    async def _greet(self, hello: Hello) -> None:
        """The help resources and the debrief are for anyone. The rest is for those who may take part."""
        service, protocol, settings = self._service, self._service.protocol, self._service.settings
        resources = [item.model_dump() for item in protocol.crisis.resources]
        self._channel.show(
            {"type": "help", "resources": resources, "debrief": protocol.debrief and protocol.debrief.text}
        )
        interview = self._resumable(hello.resume)
        if not interview:
            await service.check_link(hello.link)
        self._channel.show(
            {
                "type": "welcome",
                "consent": protocol.consent and protocol.consent.model_dump(),
                "retention_days": settings.study.retention_days,
                "resumable": interview and interview.agreement.model_dump(),
                "obstacle": None if interview else OBSTACLES.get(service.obstacle or ""),
                "is_busy": service.obstacle == "busy",
                "max_typed": MAX_TYPED_CHARACTERS,
                "ice_servers": [server.model_dump(exclude_none=True) for server in settings.server.ice_servers],
            }
        )

    def _is_withdrawn(self, enquiry: Enquiry) -> bool:
        """A missing folder is no proof, as the researcher may have moved it."""
        if code_digest(enquiry.code) in self._service.withdrawn_codes:
            return True
        entrant = self._identify(enquiry.link)
        return bool(entrant and entrant.participant and entrant.study.status(entrant.participant) == "withdrawn")

    def _way_back(self, link: str) -> dict[str, str] | None:
        entrant = self._identify(link)
        if not (isinstance(entrant, Recruit) and entrant.has_taken_part):
            raise Refusal("link", "No interview was begun at this address.")
        return entrant.way_back()

    def _identify(self, link: str | None) -> Entrant | None:
        return identify(self._service.study, link) if self._service.study and link else None

    def _resumable(self, key: str | None) -> LiveInterview | None:
        """A server that is stopping does not call an interview over, as the page would forget its way back."""
        if key and self._service.stopping.is_set():
            raise Refusal("later", OBSTACLES["stopping"])
        return self._service.resumable(key)

    async def _join(self, offer: Offer) -> None:
        """The interview is entered only once there is a transport, so that no word of it is lost."""
        enter = await self._admit(offer)
        if offer.sdp is None:
            return await self._attend(enter(), SocketTransport(self._channel), offer)
        peer = Peer(self._service.workers.voice_rate, self._service.settings.server.ice_servers)
        try:
            transport = await self._choose(peer, offer.sdp)
            if transport is not peer:
                peer.close()
            await self._attend(enter(), transport, offer)
        finally:
            await peer.close()
            # PyAV's resamplers, each with threads of its own, are freed only by a full collection.
            asyncio.get_running_loop().call_later(COLLECT_AFTER_S, gc.collect)

    async def _admit(self, offer: Offer) -> Callable[[], LiveInterview]:
        """Refuses at once whoever cannot come in. No seat is taken and no link spent until the result is called."""
        service = self._service

        def come_back() -> LiveInterview:
            if interview := self._resumable(offer.resume):
                return interview
            raise Refusal("over", "That interview has ended.")

        if offer.resume:
            come_back()
            return come_back
        entrant, agreement = await service.check_link(offer.link), service.check_consent(offer.consent)
        service.check_seat(offer.ticket)
        return partial(service.begin, self._new_key, offer, agreement, entrant)

    async def _choose(self, peer: Peer, sdp: str) -> Transport:
        """It is the page that gives up on WebRTC, which shows that it is still there."""

        async def connect() -> None:
            try:
                self._channel.show({"type": "answer", "sdp": await peer.answer(sdp)})
            except Exception as error:  # aiortc's parser meets a bad offer with errors of every kind.
                raise Refusal("malformed", "The browser's request was not understood. Please reload.") from error
            await peer.connected.wait()

        async def hear_it_give_up() -> None:
            async for message in self._channel.rest():
                if isinstance(message, FallBack):
                    return fell_back.set()
                self._channel.refuse(Refusal("malformed", "No interview is under way on this connection yet."))

        fell_back, stopping = asyncio.Event(), self._service.stopping
        await _first_of(connect(), hear_it_give_up(), stopping.wait(), asyncio.sleep(CONNECT_DEADLINE_S))
        if fell_back.is_set():
            return SocketTransport(self._channel)
        if stopping.is_set():
            raise Refusal("later", OBSTACLES["stopping"])
        if not peer.connected.is_set():
            raise Refusal("later", "The connection was not completed. Please try again.")
        return peer

    async def _attend(self, interview: LiveInterview, transport: Transport, offer: Offer) -> None:
        @cache  # Once is enough.
        def too_large() -> None:
            interview.log.event("fault", stage="face", error="the picture is larger than the limit")
            self._channel.refuse(Refusal("picture", "The camera's picture is too large, so it is not being used."))

        if offer.resume:
            interview.log.event("reconnected", audio_processing=offer.audio and offer.audio.model_dump())
        interview.log.event("transport", name=transport.name)
        self._channel.show({"type": "transport", "name": transport.name, "voice_rate": interview.playout.sample_rate})
        media = Media(interview.playout, interview.push_audio, interview.push_picture, too_large)
        replaced = interview.attach(self._channel.show, offer.resume or self._new_key)
        try:
            await _first_of(transport.carry(media), self._obey(interview), replaced.wait(), interview.finished.wait())
        finally:
            interview.detach(self._channel.show)
        if replaced.is_set():
            raise Refusal("replaced", "The interview has moved to another window.")

    async def _obey(self, interview: LiveInterview) -> None:
        async for message in self._channel.rest():
            if isinstance(message, Typed):
                if interview.type_answer(message.id, message.text):
                    self._channel.show({"type": "received", "id": message.id})
                else:
                    self._channel.refuse(Refusal("typed", "That could not be taken just now. Please send it again."))
            elif isinstance(message, Button):
                _press(interview, message)
            elif isinstance(message, Tap):
                interview.send(Tapped(message.item, message.option))
            elif not isinstance(message, FallBack):  # That one crossed with WebRTC's connecting.
                self._channel.refuse(Refusal("malformed", "An interview is already under way on this connection."))

    async def _send_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            self._channel.show({"type": "alive"})


def _press(interview: LiveInterview, button: Button) -> None:
    if button.type == "end":
        interview.end(PRESSED_END)
    elif button.type == "pause" or button.type == "resume":
        interview.send(PauseSet("participant", button.type == "pause"))
    else:
        interview.send(Pressed(button.type))


async def _first_of(*jobs: Coroutine[Any, Any, object]) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        await cancel(*tasks)
