"""One operator's WebSocket: the token, then their orders."""

import asyncio
from typing import Any

from websockets.asyncio.server import ServerConnection

from agent.interviewer import Choice
from agent.live.channel import Channel, Refusal
from agent.live.controls import MAX_ASIDES
from agent.live.floor import Show
from agent.live.interview import LiveInterview
from agent.live.messages import CONSOLE_MESSAGES, Acknowledgement, FromConsole, Labelling, Login, Order, Say
from agent.live.service import WRONG_SECRET_S, Service
from agent.live.workers import cancel
from agent.records.corrections import append_to_closed
from agent.records.log import journal_entry
from agent.study.plan import is_same_secret

PULSE_S = 4.0


async def attend_console(socket: ServerConnection, service: Service) -> None:
    channel = Channel(socket, CONSOLE_MESSAGES)
    async with channel.opened():
        login = await channel.first()
        if not (isinstance(login, Login) and is_same_secret(login.token, service.console_token)):
            await asyncio.sleep(WRONG_SECRET_S)
            raise Refusal("token", "That is not the token. Harken prints it when it starts.")
        channel.show({"type": "welcome", "protocol": service.protocol.name})
        service.dashboard.watch(channel.show)
        pulse = asyncio.create_task(_pulse(channel.show))
        try:
            async for message in channel.rest():
                try:
                    _obey(message, service)
                except Refusal as refusal:
                    channel.refuse(refusal)
        finally:
            service.dashboard.watchers.discard(channel.show)
            await cancel(pulse)


async def _pulse(show: Show) -> None:
    """A page cannot see pings, and must know when its connection has died."""
    while True:
        await asyncio.sleep(PULSE_S)
        show({"type": "pulse"})


def _obey(message: FromConsole, service: Service) -> None:
    if isinstance(message, Acknowledgement):
        alert = service.dashboard.acknowledge(message.alert)
        if alert and alert["interview"] in service.dashboard.feeds:
            _journal(service, alert["interview"], "operator", act="acknowledge", alert=alert["kind"])
    elif isinstance(message, Labelling) and message.type == "correct":
        feed = service.dashboard.feeds.get(message.interview)
        if not feed or not 1 <= message.turn <= feed.turns:
            raise Refusal("unknown", "That turn is not on the console any more; use `harken correct`.")
        _journal(service, message.interview, "correction", turn=message.turn, label=message.label)
    elif not isinstance(message, Login):
        interview = service.interviews.get(message.interview)
        if not interview or interview.is_ending:
            raise Refusal("over", "That interview has ended.")
        _direct(interview, message)
        interview.log.event("operator", act=message.type, **message.model_dump(exclude={"type", "interview"}))


def _direct(interview: LiveInterview, message: Order | Say | Labelling) -> None:
    controls = interview.controls
    if isinstance(message, Say):
        if len(controls.asides) >= MAX_ASIDES:
            raise Refusal("queue", f"{MAX_ASIDES} lines are already waiting to be said.")
        controls.asides.append(message.text)
    elif isinstance(message, Labelling):
        if not controls.choose(message.turn, Choice(message.label, message.text if message.label != "none" else None)):
            raise Refusal("late", "That came too late, and the model's choice stood. You can still correct the label.")
    elif message.type in ("pause", "resume"):
        interview.set_pause("operator", message.type == "pause")
    elif message.type == "go_on":
        interview.go_on("operator")
    elif message.type == "end":
        interview.end("the operator ended it")
    else:
        controls.wizard = message.type == "take_over"
        if not controls.wizard:
            controls.choose(None, None)


def _journal(service: Service, name: str, kind: str, **fields: Any) -> None:
    if (interview := service.interviews.get(name)) and interview.log.is_open:
        interview.log.event(kind, **fields)
        return
    entry = journal_entry(kind, **fields)
    try:
        append_to_closed(service.out / name, entry)
    except (OSError, ValueError) as error:
        raise Refusal("disk", f"That could not be saved ({error}).") from error
    service.dashboard.publish(name, entry)
