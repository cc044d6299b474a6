"""One WebSocket of a participant's page, and its WebRTC connection."""

import asyncio
import gc
from collections.abc import Coroutine
from typing import Any

from websockets.asyncio.server import ServerConnection

from agent.live.channel import Channel, Refusal
from agent.live.interview import LiveInterview
from agent.live.messages import MAX_TYPED_CHARACTERS, PAGE_MESSAGES, Button, Hello, Leave, Offer, Typed, Withdrawal
from agent.live.peer import Peer
from agent.live.service import OBSTACLES, Service
from agent.live.workers import cancel

CONNECT_DEADLINE_S = 20.0
COLLECT_AFTER_S = 0.3
PRESSED_END = "the participant pressed End"
NO_SOUND = (
    "Sound could not be connected. Please use Chrome or Edge. If you already are, a firewall is in the way: "
    "tell the researcher, who may need to set server.ice_servers."
)


class Session:
    def __init__(self, socket: ServerConnection, service: Service) -> None:
        self._channel = Channel(socket, PAGE_MESSAGES)
        self._service = service

    async def run(self) -> None:
        async with self._channel.opened():
            message = await self._channel.first()
            if isinstance(message, Hello):
                await self._greet(message)
            elif isinstance(message, Withdrawal):
                await self._service.withdraw(message.code)
                self._channel.show({"type": "withdrawn"})
            elif isinstance(message, Leave) and (interview := self._service.resumable(message.resume)):
                interview.end(PRESSED_END)
            elif isinstance(message, Offer):
                peer = Peer(self._service.models.voice.sample_rate, self._service.settings.server.ice_servers)
                try:
                    await self._attend(await self._admit(message, peer), peer)
                finally:
                    await peer.close()
                    # PyAV's resamplers, each with threads of its own, are freed only by a full collection.
                    asyncio.get_running_loop().call_later(COLLECT_AFTER_S, gc.collect)
            else:
                raise Refusal("malformed", "No interview is under way on this connection.")

    async def _greet(self, hello: Hello) -> None:
        """The help resources and the debrief are for anyone. The rest is for those who may take part."""
        service, protocol, settings = self._service, self._service.protocol, self._service.settings
        resources = [item.model_dump() for item in protocol.crisis.resources]
        self._channel.show(
            {"type": "help", "resources": resources, "debrief": protocol.debrief and protocol.debrief.text}
        )
        interview = service.resumable(hello.resume)
        if not interview:
            await service.check_link(hello.link)
        self._channel.show(
            {
                "type": "welcome",
                "consent": protocol.consent and protocol.consent.model_dump(),
                "retention_days": settings.study.retention_days,
                "resumable": interview and interview.agreement.model_dump(),
                "resume_s": settings.server.resume_s,
                "obstacle": None if interview else OBSTACLES.get(service.obstacle or ""),
                "max_typed": MAX_TYPED_CHARACTERS,
                "ice_servers": [server.model_dump(exclude_none=True) for server in settings.server.ice_servers],
            }
        )

    async def _admit(self, offer: Offer, peer: Peer) -> LiveInterview:
        service = self._service
        if offer.resume:
            if interview := service.resumable(offer.resume):
                await self._connect(offer, peer)
            if not interview or interview.is_ending:
                raise Refusal("over", "That interview has ended.")
            interview.log.event("reconnected", audio_processing=offer.audio and offer.audio.model_dump())
            return interview
        link, agreement = await service.check_link(offer.link), service.check_consent(offer.consent)
        with service.holding_a_seat():
            await self._connect(offer, peer)
        return service.begin(offer, agreement, link)

    async def _connect(self, offer: Offer, peer: Peer) -> None:
        try:
            answer = await asyncio.wait_for(peer.answer(offer.sdp), CONNECT_DEADLINE_S)
        except Exception as error:  # aiortc's parser meets a bad offer with errors of every kind.
            raise Refusal("malformed", "The browser's request was not understood. Please reload.") from error
        self._channel.show({"type": "answer", "sdp": answer})
        waits = (peer.connected.wait(), self._channel.closed(), self._service.stopping.wait())
        await _first_of(*waits, asyncio.sleep(CONNECT_DEADLINE_S))
        if self._service.stopping.is_set():
            raise Refusal("later", OBSTACLES["stopping"])
        if not peer.connected.is_set():
            raise Refusal("media", NO_SOUND)

    async def _attend(self, interview: LiveInterview, peer: Peer) -> None:
        def too_large() -> None:
            interview.log.event("fault", stage="face", error="the picture is larger than the limit")
            self._channel.refuse(Refusal("picture", "The camera's picture is too large, so it is not being used."))

        replaced = interview.attach(self._channel.show)
        peer.plug_into(interview.playout, interview.push_audio, interview.push_picture, too_large)
        try:
            await _first_of(self._obey(interview), peer.lost.wait(), replaced.wait(), interview.finished.wait())
        finally:
            peer.unplug()
            interview.detach(self._channel.show)
        if replaced.is_set():
            raise Refusal("replaced", "The interview has moved to another window.")

    async def _obey(self, interview: LiveInterview) -> None:
        async for message in self._channel.rest():
            if isinstance(message, Typed):
                if interview.is_ending or not interview.listener.push_text(message.text):
                    self._channel.refuse(Refusal("typed", "That could not be taken just now. Please send it again."))
            elif isinstance(message, Button):
                _press(interview, message)
            else:
                self._channel.refuse(Refusal("malformed", "An interview is already under way on this connection."))


def _press(interview: LiveInterview, button: Button) -> None:
    match button.type:
        case "pause" | "resume":
            interview.set_pause("participant", button.type == "pause")
        case "skip" | "repeat":
            interview.controls.press(button.type)
        case "typing":
            interview.controls.typing = True
        case "continue":
            interview.go_on("participant")
        case "end":
            interview.end(PRESSED_END)


async def _first_of(*jobs: Coroutine[Any, Any, object]) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        await cancel(*tasks)
