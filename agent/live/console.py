"""One operator's WebSocket: the token, then their orders."""

import asyncio
from typing import Any

from websockets.asyncio.server import ServerConnection

from agent.interview import events
from agent.interview.machine import MAX_WAITING_LINES
from agent.interview.state import Phase
from agent.interview.voice import OPERATOR_ENDED
from agent.live.channel import Channel, Refusal
from agent.live.forwarding import POLL_S, forward, obey_forwarded
from agent.live.interview import LiveInterview
from agent.live.messages import CONSOLE_MESSAGES, Acknowledgement, FromConsole, Labelling, Login, Order, Say, Writing
from agent.live.screen import Show
from agent.live.service import WRONG_SECRET_S, Service
from agent.live.workers import cancel
from agent.study.plan import is_same_secret

PULSE_S = 4.0
ORDERS: dict[str, events.Control] = {
    "pause": events.PauseSet("operator", True),
    "resume": events.PauseSet("operator", False),
    "go_on": events.HoldLifted(),
    "keep_hold": events.HoldLifted(False),
    "end": events.EndAsked(OPERATOR_ENDED),
    "take_over": events.WizardSet(True),
    "hand_back": events.WizardSet(False),
}


async def attend_console(socket: ServerConnection, service: Service) -> None:
    channel = Channel(socket, CONSOLE_MESSAGES)
    async with channel.opened():
        login = await channel.first()
        if not (isinstance(login, Login) and is_same_secret(login.token, service.console_token)):
            await asyncio.sleep(WRONG_SECRET_S)
            raise Refusal("token", "That is not the token. Harken prints it when it starts.")
        channel.show({"type": "welcome", "protocol": service.protocol.name})
        service.watch(channel.show)
        pulse = asyncio.create_task(_pulse(channel.show))
        try:
            async for message in channel.rest():
                try:
                    await _route(message, service)
                except Refusal as refusal:
                    channel.refuse(refusal)
        finally:
            service.unwatch(channel.show)
            await cancel(pulse)


async def attend_other_consoles(service: Service) -> None:
    """Those of the study's other servers."""
    while service.study:
        for interview in list(service.interviews.values()):
            obey_forwarded(interview.log.folder, lambda order: _obey(order, service))
        await asyncio.sleep(POLL_S)


async def _route(message: FromConsole, service: Service) -> None:
    if not isinstance(message, Login | Acknowledgement) and message.type != "correct":
        feed = service.dashboard.feeds.get(message.interview)
        if feed and feed.server and not feed.ended:
            return await forward(message, service.out / message.interview)
    _obey(message, service)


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
    elif isinstance(message, Writing):
        if interview := service.interviews.get(message.interview):
            interview.send(events.WizardTyping(message.turn))
    elif not isinstance(message, Login):
        interview = service.interviews.get(message.interview)
        if not interview or interview.is_ending:
            raise Refusal("over", "That interview has ended.")
        if wanted := _events_for(interview, message):
            interview.log.event("operator", act=message.type, **message.model_dump(exclude={"type", "interview"}))
        for event in wanted:
            interview.send(event)


def _events_for(interview: LiveInterview, message: Order | Say | Labelling) -> list[events.Control]:
    if isinstance(message, Say):
        return [_line(interview, message.text)]
    if isinstance(message, Labelling):
        return _choice(interview, message)
    if message.type == "keep_hold" and not interview.state.policy.on_hold:
        raise Refusal("late", f"The questions for {interview.participant} have already resumed. Pause can stop them.")
    return [ORDERS[message.type]]


def _line(interview: LiveInterview, text: str) -> events.LineSent:
    if len(interview.state.waiting_lines) >= MAX_WAITING_LINES:
        raise Refusal("queue", f"{MAX_WAITING_LINES} lines are already waiting to be said to {interview.participant}.")
    return events.LineSent(text)


def _choice(interview: LiveInterview, choice: Labelling) -> list[events.Control]:
    state, who = interview.state, interview.participant
    if state.phase is Phase.CHOOSING and choice.turn == state.turns + 1:
        if choice.label == "none" and choice.text:  # It is no empathy, so it is said as any line of the operator's.
            return [_line(interview, choice.text), events.Chose(choice.turn, "none")]
        return [events.Chose(choice.turn, choice.label, choice.text)]
    last = state.previous
    chosen = last.operator.choice if last and last.turn == choice.turn and last.operator else None
    if chosen == choice.label:
        return []
    why = f"{chosen.capitalize()} was already chosen" if chosen else "The model had already decided"
    raise Refusal("late", f"{why} for {who}. You can still correct the label.")


def _journal(service: Service, name: str, kind: str, **fields: Any) -> None:
    try:
        service.journal(name, kind, **fields)
    except (OSError, ValueError) as error:
        raise Refusal("disk", f"That could not be saved ({error}).") from error
