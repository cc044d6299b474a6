"""Drives the conversation machine from asyncio: each command becomes a timer or a task, and its result an event."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from agent.interview import commands, events, view
from agent.interview.machine import Interview
from agent.interview.waiting import expectation
from agent.live.lips import lip_shapes
from agent.live.listener import Listener
from agent.live.look_ahead import LookAhead
from agent.live.playout import Playout
from agent.live.recorder import Recorder
from agent.live.screen import Screen
from agent.live.workers import Workers, cancel
from agent.models.jobs import Jobs
from agent.models.voice import Clip
from agent.records.log import InterviewLog, journal_entry

BACKCHANNEL_VOLUME = 0.5
SYNCED = ("turn", "alert")  # These must outlast a power cut.


class Driver:
    def __init__(
        self,
        machine: Interview,
        workers: Workers,
        log: InterviewLog,
        playout: Playout,
        screen: Screen,
        recorder: Recorder | None = None,
    ) -> None:
        self._machine, self._workers, self._log = machine, workers, log
        self._playout, self._screen, self._recorder = playout, screen, recorder
        self.state, self._loop = machine.state, asyncio.get_running_loop()
        start_s = max(self.state.now_s, recorder.start_s if recorder else 0.0)
        self.listener = Listener(workers, self.state.settings, log, self.send, recorder, start_s)
        self._jobs = Jobs(workers.models, self.state.settings, self.listener.signals_of)
        self._ahead = LookAhead(machine, self._do, self._read_ahead, self.listener.note_hard_news)
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._tasks: dict[object, asyncio.Task[Any]] = {}
        self._next_clips: dict[bool, tuple[str, Clip]] = {}  # A reflection's and a probe's.
        self._closed: asyncio.Future[str] = self._loop.create_future()

    async def run(self) -> str:
        """Until the machine closes the interview, and then says how. It raises if the machine or the listener did."""
        listening = asyncio.create_task(self.listener.run())
        listening.add_done_callback(self._on_listening_ended)
        try:
            return await self._closed
        finally:
            for timer in self._timers.values():
                timer.cancel()
            await cancel(listening, *self._tasks.values())
            await self._ahead.close()

    def send(self, event: events.Event) -> None:
        """The event and all that it journals go to disk in one write, before anything is done about it."""
        if self._closed.done():
            return
        try:
            asked = self._machine.step(event, self.listener.now_s)
        except Exception as error:
            return self._closed.set_exception(error)
        entries = [journal_entry(item.event, **item.fields) for item in asked if isinstance(item, commands.Journal)]
        self._log.append(journal_entry("input", time_s=self.state.now_s, **events.to_json(event)), *entries)
        if any(entry["event"] in SYNCED for entry in entries):
            self._begin(object(), asyncio.to_thread(self._log.sync))
        self._screen.update(view.page(self.state))
        for command in asked:
            self._enact(command)
        self.listener.expect(expectation(self.state))
        self._ahead.follow()

    def _enact(self, command: commands.Command) -> None:
        match command:
            case commands.ReadRisk(job):
                self._begin(job, self._read_risk(command))
            case commands.Detect(job):
                self.listener.keep_only(command.stretches)
                self._begin(job, self._ahead.result(command))
            case commands.Write(job):
                self._begin(job, self._ahead.result(command))
            case commands.Play(job):
                self._begin(job, self._play(command))
            case commands.Backchannel(text):
                self._begin(object(), self._say_softly(text))
            case commands.Cancel(job) if job in self._tasks:
                self._loop.call_soon(self._tasks[job].cancel)  # By then it has begun, and so can answer.
            case commands.SetTimer(name, seconds):
                if timer := self._timers.pop(name, None):
                    timer.cancel()
                if seconds is not None:
                    self._timers[name] = self._loop.call_later(seconds, self.send, events.TimerFired(name))
            case commands.KeepSignals(turn, stretches) if self._recorder:
                self._recorder.keep_signals(turn, [item for at in stretches for item in self.listener.signals_of(at)])
            case commands.Show(message):
                self._screen.show(message)
            case commands.EndTurn():
                self.listener.note_done()
            case commands.StopListening():
                self._begin(object(), self.listener.finish())
            case commands.Close(how):
                self._closed.set_result(how)

    def _begin(self, job: object, work: Coroutine[Any, Any, events.Event | None]) -> None:
        def report(task: asyncio.Task[events.Event | None]) -> None:
            del self._tasks[job]
            if task.cancelled():
                return
            if (error := task.exception()) and isinstance(job, int):
                self.send(events.Failed(job, repr(error)))
            elif not error and (event := task.result()):
                self.send(event)

        self._tasks[job] = asyncio.create_task(work)
        self._tasks[job].add_done_callback(report)

    def _on_listening_ended(self, listening: asyncio.Task[None]) -> None:
        if listening.cancelled() or not (error := listening.exception()):
            self.send(events.ListeningEnded())
        elif not self._closed.done():
            self._closed.set_exception(error)

    async def _read_risk(self, command: commands.ReadRisk) -> events.RiskRead:
        return await self._workers.decisions.run(self._jobs.read_risk, command)

    async def _do(self, command: commands.Job, is_awaited: threading.Event) -> events.Result | None:
        worker = self._workers.decisions if is_awaited.is_set() else self._workers.ahead
        match command:
            case commands.ReadRisk():
                return await worker.run(self._jobs.read_risk, command)
            case commands.Detect():
                return await worker.run(self._jobs.detect, command)
        return await self._write(command, is_awaited)

    async def _read_ahead(self, question: str | None, text: str) -> None:
        with suppress(Exception):  # The reply meets the fault again, and journals it.
            await self._workers.reply(
                lambda _: self._workers.models.composer.read_ahead(question, text), threading.Event()
            )

    async def _write(self, command: commands.Write, is_awaited: threading.Event) -> events.Written | None:
        """Its sound is made too, so that it can follow the lead-in at once."""
        written = await self._workers.reply(partial(self._jobs.write, command), is_awaited)
        with suppress(Exception):  # It is tried again when the sentence is played, and a fault is journalled then.
            async with asyncio.timeout(self.state.settings.server.model_deadline_s):
                if written and written.sentence:
                    clip = await self._workers.synthesise(written.sentence)
                    self._next_clips[command.is_probe] = written.sentence, clip
        return written

    async def _play(self, command: commands.Play) -> events.Played:
        try:
            clip = await self._workers.synthesise_slowly(command.text) if command.is_slow else None
            clip = clip or dict(self._next_clips.values()).get(command.text)
            clip = clip or await self._workers.synthesise(command.text, command.is_fixed)
        except asyncio.CancelledError:
            return events.Played(command.job, 0.0, was_stopped=True)
        self.send(events.Sounding(command.job, len(clip.samples) / self._playout.sample_rate))
        try:
            await self._sound(clip, int(command.from_share * len(clip.samples)))
            was_stopped = False
        except asyncio.CancelledError:
            self._screen.show({"type": "lips", "shapes": []})
            was_stopped = True
        share = 1 - (1 - command.from_share) * (1 - self._playout.played_share)
        return events.Played(command.job, share, was_stopped)

    async def _say_softly(self, text: str) -> None:
        clip = await self._workers.synthesise(text, keep=True)
        if not self.state.playing:
            await self._sound(clip._replace(samples=BACKCHANNEL_VOLUME * clip.samples), 0)

    async def _sound(self, clip: Clip, start: int) -> None:
        start_s, samples = self.listener.now_s, clip.samples[start:]
        self._screen.show({"type": "lips", "shapes": lip_shapes(clip.phonemes, start / self._playout.sample_rate)})
        try:
            await self._playout.play(samples)
        finally:
            if self._recorder:
                self._recorder.say(start_s, samples[: int(self._playout.played_share * len(samples))])
