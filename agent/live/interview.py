"""One live interview, from consent to its closed log. It outlives any one connection."""

import asyncio
import logging
import math
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from agent.interviewer import interview_facts
from agent.live.controls import Controls, Pauser
from agent.live.conversation import Conversation
from agent.live.floor import Show
from agent.live.messages import Agreement, AudioProcessing
from agent.live.playout import Playout
from agent.live.recorder import Recorder
from agent.live.screen import Screen
from agent.live.workers import cancel
from agent.records.log import InterviewLog, now
from agent.study.erasure import code_digest, is_withdrawn, new_code
from agent.study.plan import Link
from perception.arrays import Floats, Pixels

if TYPE_CHECKING:
    from agent.live.service import Service

LAST_WORDS_DEADLINE_S = 90.0
PLAYOUT_TAIL_S = 0.4
TICK_S = 0.2
CONSOLE_GRACE_S = 15.0  # Time to reload it.
SAVE_AGAIN_S = 2.0
WITHDRAWN = "the participant withdrew"
CONNECTION_LOST = "the connection was lost"

logger = logging.getLogger("harken")


class LiveInterview:
    def __init__(
        self, service: "Service", agreement: Agreement, link: Link | None, audio: AudioProcessing | None
    ) -> None:
        self._service, self._loop = service, asyncio.get_running_loop()
        settings, models, condition = service.settings, service.models, link.condition if link else None
        self.name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.participant = link.participant if link else self.name
        self.agreement, self.resume_key, self.code = agreement, secrets.token_hex(16), new_code()
        shown = {"participant": self.participant, "condition": condition, "consent": agreement.model_dump()}
        facts = interview_facts("live", settings, service.protocol, models) | shown
        facts |= {
            "consent": agreement.model_dump() | {"at": now(), "retention_days": settings.study.retention_days or None},
            "withdrawal_sha256": code_digest(self.code),
            "audio_processing": audio and audio.model_dump(),
        }
        self.log = InterviewLog(service.out / self.name, facts, self._on_event, self._on_trouble)
        service.dashboard.begin(self.name, shown)
        self._recorder = None
        if agreement.recording:
            self._recorder = Recorder(self.log.folder, models.voice.sample_rate, self._on_recording_fault)
        self.controls = Controls(wizard=settings.study.wizard, supervised=bool(service.dashboard.watchers))
        self.screen, self.playout = Screen(), Playout(models.voice.sample_rate)
        self._conversation = Conversation(
            models,
            service.workers,
            settings,
            service.protocol,
            self.log,
            self.playout,
            self.screen.show,
            self.controls,
            condition,
            self._recorder,
        )
        self.listener = self._conversation.listener
        self._how: asyncio.Future[str] = self._loop.create_future()
        self._typed: set[str] = set()
        self._paused_since_s: dict[Pauser, float] = {}
        self._supervised_s = self._loop.time() if self.controls.supervised else -math.inf
        self._replaced, self.finished = asyncio.Event(), asyncio.Event()

    @property
    def is_ending(self) -> bool:
        return self._how.done()

    @property
    def away_s(self) -> float:
        return self._loop.time() - self._paused_since_s.get("connection", self._loop.time())

    def attach(self, page: Show) -> asyncio.Event:
        """The event is set when another page takes this one's place."""
        self._replaced.set()
        self._replaced = asyncio.Event()
        debrief = self._service.protocol.debrief
        survey = debrief and debrief.survey_for(self.participant)
        keys = {"resume": self.resume_key, "code": self.code}
        page({"type": "began", "survey": survey, **keys})
        self.screen.attach(page)
        self.set_pause("connection", False)
        return self._replaced

    def detach(self, page: Show) -> None:
        if self.screen.detach(page):
            self.set_pause("connection", True)

    def push_audio(self, samples: Floats) -> None:
        if not self.controls.pauses and not self.is_ending:
            self.listener.push_audio(samples)

    def push_picture(self, picture: Callable[[], Pixels]) -> None:
        if self.agreement.camera and not self.controls.pauses and not self.is_ending:
            self.listener.push_picture(picture)

    def type_answer(self, id: str, text: str) -> bool:
        """True once it is in the journal, now or earlier. False if it is refused for now."""
        if id not in self._typed and not self.is_ending and self.listener.push_text(text, id):
            self._typed.add(id)
        return id in self._typed

    def set_pause(self, by: Pauser, paused: bool) -> None:
        """While it is paused nothing is heard, seen or recorded."""
        if self.is_ending or paused == (by in self.controls.pauses):
            return
        if paused:
            self._paused_since_s[by] = self._loop.time()
        else:
            del self._paused_since_s[by]
        self.controls.pauses = set(self._paused_since_s)
        self.log.event("paused" if paused else "resumed", by=by, time_s=round(self.listener.machine.now_s, 3))
        self.screen.show({"type": "paused", "by": sorted(self.controls.pauses)})

    def go_on(self, by: str) -> None:
        if self._conversation.on_hold:
            self.controls.go_on = "operator" if by == "operator" else self.controls.go_on or "participant"

    def end(self, how: str) -> None:
        if not self.is_ending:
            self._how.set_result(how)

    async def run(self) -> None:
        logger.info("Interview %s began", self.name)
        listening = asyncio.create_task(self.listener.run())
        tasks = [asyncio.create_task(job) for job in (self._talk(), self._keep_watch())]
        try:
            endings: list[asyncio.Future[Any]] = [self._how, listening, *tasks]
            done, _ = await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        except Exception as error:
            self._service.dashboard.alert("fault", f"It stopped on a fault ({type(error).__name__}).", self.name)
            self.log.event("fault", stage="interview", error=repr(error))
        finally:
            self.end("a fault")
            how, self.controls.wizard = self._how.result(), False
            await cancel(*tasks)
            await self._wind_up(listening)
            saved = await self._close_log(how)
            self.screen.show({"type": "ended", "how": how, "saved": saved})
            self.finished.set()
            while not saved and not self._service.stopping.is_set():
                await asyncio.sleep(SAVE_AGAIN_S)
                saved = await self._close_log(how)
            self.log.abandon()
            logger.info("Interview %s ended: %s%s", self.name, how, "" if saved else "; its end could not be saved")

    async def _talk(self) -> None:
        how = await self._conversation.run()
        await asyncio.sleep(PLAYOUT_TAIL_S)
        self.end(how)

    async def _keep_watch(self) -> None:
        service, controls, limits = self._service, self.controls, self._service.settings.server
        while True:
            now_s = self._loop.time()
            if service.dashboard.watchers:
                self._supervised_s = now_s
            controls.supervised = now_s - self._supervised_s <= CONSOLE_GRACE_S
            # Someone in crisis is not cut off because the operator has gone.
            unwatched = not controls.supervised and not self._conversation.on_hold
            self.set_pause("console", unwatched and service.settings.study.require_console)
            for by, since_s in self._paused_since_s.items():
                if now_s - since_s > (limits.resume_s if by == "connection" else limits.pause_s):
                    self.end(CONNECTION_LOST if by == "connection" else "it was paused for too long")
            if is_withdrawn(self.log.folder):
                self.end(WITHDRAWN)  # By the command, or through another server.
            service.dashboard.tell({"type": "status", "interview": self.name, **self._status()})
            await asyncio.sleep(TICK_S)

    def _status(self) -> dict[str, Any]:
        return {
            "state": self.screen.state,
            "level": round(self.listener.take_level(), 3),
            "speaking": self.listener.machine.in_turn,
            "face": self.listener.sees_a_face,
            "paused": sorted(self.controls.pauses),
            "hold": self._conversation.on_hold,
            "wizard": self.controls.wizard,
        }

    async def _wind_up(self, listening: asyncio.Task[None]) -> None:
        try:
            async with asyncio.timeout(LAST_WORDS_DEADLINE_S):
                await self._conversation.hear_out(listening)
        except Exception as error:  # The journal already has their words, and the log must still be closed.
            self.log.event("fault", stage="last words", error=repr(error))
        finally:
            await cancel(listening)
            if self._recorder:
                await self._recorder.close()

    async def _close_log(self, how: str) -> bool:
        try:
            await asyncio.to_thread(self.log.close, how)
        except OSError as error:
            if not is_withdrawn(self.log.folder):
                self._service.report_disk(error)
                return False
        return True

    def _on_event(self, event: dict[str, Any]) -> None:
        self._on_loop(self._service.observe, self.name, event)

    def _on_trouble(self, error: OSError) -> None:
        self._on_loop(self._service.report_disk, error)

    def _on_recording_fault(self, file: str, error: Exception) -> None:
        self.log.event("fault", stage="recording", file=file, error=repr(error))
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        self._on_loop(
            self._service.dashboard.alert, "disk", f"The recording of {file} has stopped ({cause}).", self.name
        )

    def _on_loop(self, job: Callable[..., None], *arguments: Any) -> None:
        if not self._loop.is_closed():  # A worker that was given up on may report long after.
            self._loop.call_soon_threadsafe(job, *arguments)
