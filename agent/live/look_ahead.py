"""Spends each pause on the reply. A copy of the interview asks for its jobs early, and the real one takes them over."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any, NamedTuple

from agent.interview.commands import Job, Write
from agent.interview.events import Detected, Result
from agent.interview.machine import Interview
from agent.interview.state import Phase, Utterance
from agent.interview.waiting import answer_so_far, as_if_ended, words_for_the_speaker
from agent.live.workers import cancel

# The event is set once somebody waits for the job. None is for a job that gave way to such a one.
Run = Callable[[Job, threading.Event], Coroutine[Any, Any, Result | None]]
Read = Callable[[str | None, str], Coroutine[Any, Any, None]]


class _Early(NamedTuple):
    command: Job  # With no number.
    task: asyncio.Task[Result | None]
    is_awaited: threading.Event


class LookAhead:
    """Nothing that the copy does is journalled, shown or said, and nothing is kept beyond the turn."""

    def __init__(self, interview: Interview, run: Run, read: Read, on_hard_news: Callable[[], None]) -> None:
        self._interview, self._run, self._read, self._on_hard_news = interview, run, read, on_hard_news
        self._reading: asyncio.Task[None] | None = None
        self._last_read: tuple[str | None, str] | None = None
        self._early: list[_Early] = []
        self._stepping: asyncio.Task[None] | None = None

    def follow(self) -> None:
        """After every event."""
        state = self._interview.state
        speech = answer_so_far(state)
        if speech and speech.is_heard_to_its_pause:
            if not self._stepping:
                self._stepping = asyncio.create_task(self._step(speech))
            return
        if self._stepping:
            self._stepping.cancel()
            self._stepping = None
        if speech and speech.paused_s is None:
            self._read_on(words_for_the_speaker(state, speech))
        is_settled = not state.utterances and state.phase in (Phase.LISTENING, Phase.ASKING)
        if is_settled or not state.may_listen:
            self._drop(lambda early: True)
        elif any(item.is_noticed or not (item.is_over or item.paused_s) for item in state.utterances):
            self._drop(lambda early: not early.task.done())  # What is done still holds after a mere cough.

    async def result(self, command: Job) -> Result | None:
        early, is_awaited = self._find(command), threading.Event()
        if early:
            self._early.remove(early)
            early.is_awaited.set()
            if found := await early.task:
                return replace(found, job=command.job)
        is_awaited.set()
        return await self._run(command, is_awaited)

    async def close(self) -> None:
        tasks: list[asyncio.Task[Any]] = [early.task for early in self._early]
        self._early = []
        await cancel(*tasks, *filter(None, [self._stepping, self._reading]))

    def _read_on(self, words: tuple[str | None, str] | None) -> None:
        """While they speak, so that only the last stretch is left for the speaker to read at the end."""
        if words and words != self._last_read and (not self._reading or self._reading.done()):
            self._last_read, self._reading = words, asyncio.create_task(self._read(*words))

    async def _step(self, speech: Utterance) -> None:
        twin, asked = as_if_ended(self._interview, speech)
        while command := next((item for item in asked if isinstance(item, Job)), None):
            asked.remove(command)
            found = await asyncio.shield((self._find(command) or self._begin(command)).task)
            if not found:
                return
            if isinstance(found, Detected) and found.opportunity.label == "negative":
                self._on_hard_news()
            asked += twin.step(replace(found, job=command.job), twin.state.now_s)

    def _find(self, command: Job) -> _Early | None:
        """What was begun for the same kind of job with other inputs is dropped."""
        wanted = replace(command, job=0)
        self._drop(lambda early: _kind(early.command) == _kind(wanted) and early.command != wanted)
        return next((early for early in self._early if early.command == wanted), None)

    def _begin(self, command: Job) -> _Early:
        is_awaited = threading.Event()

        async def attempt() -> Result | None:
            try:
                return await self._run(command, is_awaited)
            except Exception:  # The real job meets the fault again, and journals it.
                return None

        self._early.append(_Early(replace(command, job=0), asyncio.create_task(attempt()), is_awaited))
        return self._early[-1]

    def _drop(self, is_stale: Callable[[_Early], bool]) -> None:
        for early in list(filter(is_stale, self._early)):
            early.task.cancel()
            self._early.remove(early)


def _kind(command: Job) -> tuple[type, bool]:
    return type(command), isinstance(command, Write) and command.is_probe
