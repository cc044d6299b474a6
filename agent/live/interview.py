"""One live interview, from consent to its closed log. It outlives any one connection, and its server."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.interview import events, view
from agent.interview.machine import Interview
from agent.live.driver import Driver
from agent.live.messages import Agreement, AudioProcessing
from agent.live.playout import Playout
from agent.live.recorder import Recorder
from agent.live.restart import rebuild
from agent.live.screen import Screen, Show
from agent.records.log import InterviewLog, interview_facts, is_withdrawn, now
from agent.study.erasure import code_digest, code_for
from agent.study.plan import Link, is_same_secret
from perception.arrays import Floats, Pixels

if TYPE_CHECKING:
    from agent.live.service import Service

STATUS_S = 0.2
SAVE_AGAIN_S = 2.0
WITHDRAWN = "the participant withdrew"

logger = logging.getLogger("harken")


class LiveInterview:
    """Make one with `begin` or `resume`."""

    def __init__(self, service: "Service", folder: Path, facts: dict[str, Any] | None) -> None:
        self._service, self._loop, self.name = service, asyncio.get_running_loop(), folder.name
        self.log = InterviewLog(folder, facts, self._on_event, self._on_trouble)
        self.agreement, self.participant = (
            Agreement.model_validate(self.log.facts["consent"]),
            self.log.facts["participant"],
        )
        self.screen, self.playout = Screen(), Playout(service.workers.voice_rate)
        self._replaced, self.finished = asyncio.Event(), asyncio.Event()
        self._away_since_s: float | None = None

    @classmethod
    def begin(
        cls,
        service: "Service",
        key: str,
        agreement: Agreement,
        link: Link | None,
        external_id: str | None,
        audio: AudioProcessing | None,
    ) -> "LiveInterview":
        """`key` is the way back in. Only hashes are stored, of it and of the withdrawal code that follows from it."""
        settings, name = service.settings, f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        facts = interview_facts("live", settings, service.protocol, service.models.provenance) | {
            "participant": link.participant if link else name,
            "external_id": external_id,
            "condition": link.condition if link else None,
            "consent": agreement.model_dump() | {"at": now(), "retention_days": settings.study.retention_days or None},
            "withdrawal_sha256": code_digest(code_for(key)),
            "resume_sha256": code_digest(key),
            "audio_processing": audio and audio.model_dump(),
        }
        interview = cls(service, service.out / name, facts)
        service.dashboard.begin(name, facts)
        interview._drive(Interview(name, settings, service.protocol, link.condition if link else None))
        interview.send(events.Started(is_supervised=service.has_console))
        return interview

    @classmethod
    def resume(cls, service: "Service", folder: Path) -> "LiveInterview":
        """One that a server left unfinished. It waits for its page, as after any lost connection."""
        interview = cls(service, folder, None)
        try:
            interview._drive(rebuild(interview.log, service.settings, interview.screen.show))
        except Exception:
            interview.log.abandon()
            raise
        interview._away_since_s = interview._loop.time()
        interview.send(events.Restarted())
        return interview

    def _drive(self, machine: Interview) -> None:
        self._recorder = None
        if self.agreement.recording:
            self._recorder = Recorder(self.log.folder, self.playout.sample_rate, self._on_recording_fault)
        self._driver = Driver(machine, self._service.workers, self.log, self.playout, self.screen, self._recorder)
        self.state, self.send = machine.state, self._driver.send

    @property
    def is_ending(self) -> bool:
        return bool(self.state.ending) or self.finished.is_set()

    @property
    def away_s(self) -> float:
        return 0.0 if self._away_since_s is None else self._loop.time() - self._away_since_s

    def opens_with(self, key: str) -> bool:
        return is_same_secret(code_digest(key), self.log.facts["resume_sha256"])

    def attach(self, page: Show, key: str) -> asyncio.Event:
        """The event is set when another page takes this one's place."""
        self._replaced.set()
        self._replaced, self._away_since_s, debrief = asyncio.Event(), None, self.state.policy.protocol.debrief
        page(
            {
                "type": "began",
                "survey": debrief and debrief.survey_for(self.participant),
                "resume": key,
                "code": code_for(key),
            }
        )
        self.screen.attach(page)
        self.send(events.PauseSet("connection", False))
        return self._replaced

    def detach(self, page: Show) -> None:
        if self.screen.detach(page):
            self._away_since_s = self._loop.time()
            self.send(events.PauseSet("connection", True))

    def push_audio(self, samples: Floats) -> None:
        if self.state.may_listen:
            self._driver.listener.push_audio(samples)

    def push_picture(self, picture: Callable[[], Pixels]) -> None:
        if self.agreement.camera and self.state.may_listen:
            self._driver.listener.push_picture(picture)

    def type_answer(self, id: str, text: str) -> bool:
        """True once it is in the journal, now or earlier. False if it is refused for now."""
        if id not in self.state.typed_ids:
            self.send(events.Typed(id, text))
        return id in self.state.typed_ids

    def end(self, how: str) -> None:
        if not self.is_ending:
            self.send(events.EndAsked(how))

    async def run(self) -> None:
        logger.info("Interview %s %s", self.name, "began" if self._away_since_s is None else "was taken up again")
        how, conversation = "a fault", asyncio.create_task(self._driver.run())
        try:
            while not (await asyncio.wait([conversation], timeout=STATUS_S))[0]:
                if is_withdrawn(self.log.folder):
                    self.end(WITHDRAWN)  # By the command, or through another server.
                status = view.console(self.state) | self._driver.listener.take_status()
                self._service.dashboard.show_status(self.name, status)
            how = conversation.result()
        except Exception as error:
            self._service.dashboard.alert("fault", f"It stopped on a fault ({type(error).__name__}).", self.name)
            self.log.event("fault", stage="interview", error=repr(error))
        finally:
            conversation.cancel()
            if self._recorder:
                await self._recorder.close()
            saved = await self._close_log(how)
            self.screen.show(
                {"type": "ended", "how": how, "saved": saved, "withdraw": view.wishes_to_withdraw(self.state)}
            )
            self.finished.set()
            while not saved and not self._service.stopping.is_set():
                await asyncio.sleep(SAVE_AGAIN_S)
                saved = await self._close_log(how)
            self.log.abandon()
            logger.info("Interview %s ended: %s%s", self.name, how, "" if saved else "; its end could not be saved")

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

    def _on_loop(self, job: Callable[..., object], *arguments: Any) -> None:
        if not self._loop.is_closed():  # A worker that was given up on may report long after.
            self._loop.call_soon_threadsafe(job, *arguments)
