"""What all interviews share, and who is let in."""

import asyncio
import logging
import secrets
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic
from typing import Any

from agent.interview.events import ConsoleSet
from agent.live.admission import Entrant, check_unspent, claim, identify
from agent.live.channel import Refusal
from agent.live.dashboard import SAFETY_ALERTS, Dashboard, is_amendment, standing_alerts
from agent.live.interview import WITHDRAWN, LiveInterview
from agent.live.messages import Agreement, Offer
from agent.live.metrics import Metrics
from agent.live.notifier import Notifier
from agent.live.other_servers import OtherServers
from agent.live.screen import Show
from agent.live.waiting import WaitingList
from agent.live.workers import Workers, cancel
from agent.models.loader import Models
from agent.records.corrections import append_to_closed
from agent.records.log import CUT_SHORT, is_running, is_withdrawn, journal_entry
from agent.records.reading import live_interviews, read_journal, read_new_lines
from agent.study.erasure import Erasure, erase, expire, find_by_code, mark_withdrawn
from agent.study.plan import Study
from dialogue.policy.protocol import Protocol

WRONG_SECRET_S = 1.0
LOW_DISK_BYTES, FULL_DISK_BYTES = 500_000_000, 20_000_000
SEAT_KEPT_S = 20.0
HOUSEKEEPING_S = 60.0
FOLLOW_S = 0.25
LAST_ALERTS_S = 5.0
LATER = "Please try again in a few minutes."
OBSTACLES = {
    "stopping": f"Harken is being switched off. {LATER}",
    "disk full": "Harken has no room to save an interview. Please tell the researcher.",
    "no console": f"The researcher is not here just now. {LATER}",
    "busy": f"Harken is with someone else just now. {LATER}",
}

logger = logging.getLogger("harken")


class Service:
    def __init__(self, models: Models, protocol: Protocol, out: Path, study: Study | None) -> None:
        settings = models.settings
        if not study or len(study.plan.conditions) == 1:  # With one arm there is nothing to hold equal.
            settings = settings.model_copy(update={"study": settings.study.model_copy(update={"equal_pause_s": 0})})
        self.models, self.settings, self.protocol, self.out, self.study = models, settings, protocol, out, study
        self.workers = Workers(models)
        self.console_token = settings.server.console_token or secrets.token_hex(16)
        self.dashboard, self._notifier = Dashboard(self._notify), Notifier(settings.server)
        self.interviews: dict[str, LiveInterview] = {}
        self.metrics = Metrics(
            settings.server.max_interviews, lambda: self._seats, lambda: len(self.dashboard.watchers)
        )
        self.stopping = asyncio.Event()
        self.withdrawn_codes: set[str] = set()  # Their hashes, for the pages that still show them.
        self._others, self._had_console = OtherServers(out, self.dashboard), False
        self._waiting = WaitingList()
        self._told_left: set[tuple[str, str]] = set()
        self._running: set[asyncio.Task[None]] = set()
        self._notifying: set[asyncio.Task[None]] = set()

    @property
    def has_console(self) -> bool:
        return bool(self.dashboard.watchers) or self._others.have_console

    @property
    def obstacle(self) -> str | None:
        """Why a newcomer would be turned away."""
        return self._obstacle_for(None)

    def _obstacle_for(self, ticket: str | None) -> str | None:
        if self.stopping.is_set():
            return "stopping"
        if self._free_bytes < FULL_DISK_BYTES:
            return "disk full"
        if self.settings.study.require_console and not self.has_console:
            return "no console"
        return "busy" if self._waiting.ahead_of(ticket, monotonic()) >= self._free_seats else None

    def resumable(self, key: str | None) -> LiveInterview | None:
        running = (interview for interview in self.interviews.values() if not interview.is_ending)
        return next((interview for interview in running if key and interview.opens_with(key)), None)

    async def check_link(self, link: str | None) -> Entrant | None:
        if not self.study:
            return None
        if not link:
            raise Refusal("link", "To take part, please open the personal link that the researcher gave you.")
        entrant = await asyncio.to_thread(identify, self.study, link)
        if not entrant:
            await asyncio.sleep(WRONG_SECRET_S)
            raise Refusal("link", "This link is not one of ours. Please check that you copied all of it.")
        await asyncio.to_thread(check_unspent, entrant)
        return entrant

    def check_consent(self, agreement: Agreement | None) -> Agreement:
        asked = self.protocol.consent
        if not (asked and agreement and agreement.version == asked.version):
            raise Refusal("consent", "Please reload the page, then read and agree to the information on it.")
        offered = {"camera": bool(asked.camera), "recording": bool(asked.recording)}
        return agreement.model_copy(update={key: getattr(agreement, key) and offered[key] for key in offered})

    def queue(self, ticket: str) -> dict[str, Any]:
        """Their `place`, which is 0 when it is their turn, and any `obstacle` other than the seats."""
        obstacle = None if self.obstacle == "busy" else self.obstacle
        place = self._waiting.ask(ticket, 0 if obstacle else self._free_seats, monotonic())
        return {"place": place, "obstacle": OBSTACLES.get(obstacle or "")}

    def check_seat(self, ticket: str | None) -> None:
        if obstacle := self._obstacle_for(ticket):
            self.metrics.refusals.labels(obstacle).inc()
            raise Refusal("busy" if obstacle == "busy" else "later", OBSTACLES[obstacle])

    def begin(self, key: str, offer: Offer, agreement: Agreement, entrant: Entrant | None) -> LiveInterview:
        """The seat is taken and the link spent only now, so that a connection that failed costs neither."""
        self.check_seat(offer.ticket)
        link = None
        try:
            link, external_id = (claim(entrant), entrant.external_id) if entrant else (None, None)
            interview = LiveInterview.begin(self, key, agreement, link, external_id, offer.audio)
        except OSError as error:
            if entrant and link:
                entrant.release(link)
            self.report_disk(error)
            raise Refusal("later", OBSTACLES["disk full"]) from error
        self._waiting.leave(offer.ticket)
        return self._run(interview)

    def take_up_unfinished(self) -> None:
        """At the start: the interviews and the alerts that an earlier server left."""
        for folder, facts in live_interviews(self.out):
            try:
                if not is_withdrawn(folder) and not is_running(folder):
                    self._take_up(folder, facts)
            except Exception as error:  # One damaged log must not keep the server from starting.
                logger.warning("Interview %s cannot be taken up again (%s)", folder.name, type(error).__name__)
            if folder.name not in self.interviews and not facts.get("ended"):
                self.dashboard.publish(folder.name, journal_entry("ended", how=CUT_SHORT))

    def watch(self, console: Show) -> None:
        self._forget_withdrawn()
        self.dashboard.watch(console)
        self._tell_of_consoles()

    def unwatch(self, console: Show) -> None:
        self.dashboard.watchers.discard(console)
        self._tell_of_consoles()

    def journal(self, name: str, event: str, /, **fields: Any) -> None:
        """For an interview that is running, or over."""
        if (interview := self.interviews.get(name)) and interview.log.is_open:
            return interview.log.event(event, **fields)
        entry = journal_entry(event, **fields)
        append_to_closed(self.out / name, entry)
        self.dashboard.publish(name, entry)

    def _take_up(self, folder: Path, facts: dict[str, Any]) -> None:
        may_go_on = "resume_sha256" in facts and not facts.get("ended")
        if not may_go_on and b'"event": "alert"' not in (folder / "events.jsonl").read_bytes():
            return
        journal = read_journal(folder)
        if may_go_on or standing_alerts(journal):
            self.dashboard.begin(folder.name, facts, journal)
        if may_go_on:
            idle = datetime.now(UTC) - datetime.fromisoformat(journal[-1]["at"])
            interview = self._run(LiveInterview.resume(self, folder))
            if idle.total_seconds() > self.settings.server.pause_s:
                interview.end(CUT_SHORT)

    def _tell_of_consoles(self) -> None:
        had_console, self._had_console = self._had_console, self.has_console
        for interview in self.interviews.values() if had_console != self._had_console else ():
            interview.send(ConsoleSet(self._had_console))

    def _notify(self, alert: dict[str, Any]) -> None:
        async def deliver() -> None:
            who = f"Participant {alert['participant']}: " if alert["participant"] else ""
            is_sent = await self._notifier.deliver(
                who + alert["text"],
                is_wanted=lambda: alert["alert"] in self.dashboard.alerts,
                on_failure=lambda text: self.dashboard.alert("channel", text, is_sent=True),
            )
            if is_sent and alert["kind"] in SAFETY_ALERTS:
                with suppress(OSError, ValueError):  # Then it is only sent again after a restart.
                    self.journal(alert["interview"], "alert_sent", kind=alert["kind"])

        task = asyncio.create_task(deliver())
        self._notifying.add(task)
        task.add_done_callback(self._notifying.discard)

    def _run(self, interview: LiveInterview) -> LiveInterview:
        self.interviews[interview.name] = interview
        task = asyncio.create_task(interview.run())
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        task.add_done_callback(lambda _: self.interviews.pop(interview.name))
        return interview

    async def withdraw(self, code: str) -> None:
        folder = await asyncio.to_thread(find_by_code, self.out, code)
        if not folder:
            await asyncio.sleep(WRONG_SECRET_S)
            raise Refusal("code", "No interview has that code. Please check it; the data may also be gone already.")
        mark_withdrawn(folder)
        self.dashboard.forget(folder.name)
        if interview := self.interviews.get(folder.name):
            interview.end(WITHDRAWN)
            await interview.finished.wait()
            interview.log.abandon()  # Windows will not delete a file that is open.
        try:
            self._erased(await asyncio.to_thread(erase, folder))
        except (OSError, ValueError) as error:
            if folder.exists():
                self.dashboard.alert("withdrawal", f"Delete {folder}: its participant withdrew, and Harken could not.")
                raise Refusal("failed", "Your data could not all be deleted. Please tell the researcher.") from error

    def observe(self, name: str, event: dict[str, Any]) -> None:
        self.metrics.observe(event)
        self.dashboard.publish(name, event)

    def report_disk(self, error: OSError) -> None:
        self.dashboard.alert(
            "disk",
            f"Nothing can be saved in {self.out} ({error.strerror}). Make room and leave Harken running: "
            "it holds the transcripts in memory, and will save them.",
        )

    async def keep_house(self) -> None:
        warned = False
        while True:
            if (low := self._free_bytes < LOW_DISK_BYTES) and not warned:
                self.dashboard.alert("disk", f"Under {LOW_DISK_BYTES // 10**6} MB is free in {self.out}. Make room.")
            warned = low
            try:
                days = self.settings.study.retention_days
                for erasure in await asyncio.to_thread(expire, self.out, days, set(self.interviews)):
                    self._erased(erasure)
            except (OSError, ValueError) as error:
                self.dashboard.alert("retention", f"Old interviews could not be deleted: {error}")
            await asyncio.sleep(HOUSEKEEPING_S)

    async def follow_folder(self) -> None:
        """Brings the consoles what commands and other servers do in the folder."""
        while True:
            self._forget_withdrawn()
            if self.study:
                await self._others.exchange()
            for name, feed in list(self.dashboard.feeds.items()):
                with suppress(OSError, ValueError):
                    journal = self.out / name / "events.jsonl"
                    entries, feed.offset = await asyncio.to_thread(read_new_lines, journal, feed.offset)
                    for entry in entries:
                        if "event" in entry and (feed.server or is_amendment(entry)):
                            self.dashboard.publish(name, entry)
            self._others.report_stopped()
            self._tell_of_consoles()
            await asyncio.sleep(FOLLOW_S)

    def _forget_withdrawn(self) -> None:
        for name in [name for name in self.dashboard.feeds if is_withdrawn(self.out / name)]:
            self.dashboard.forget(name)

    async def close(self) -> None:
        self.stopping.set()
        while self._running:
            for interview in self.interviews.values():
                interview.end("the server was stopped")
            await asyncio.wait(self._running)
        self._others.leave()
        if self._notifying:
            await asyncio.wait(self._notifying, timeout=LAST_ALERTS_S)
            await cancel(*self._notifying)

    def _erased(self, erasure: Erasure) -> None:
        if not erasure.left:
            logger.info("Interview %s was deleted", erasure.interview)
        self.dashboard.forget(erasure.interview)
        for path in [path for path in erasure.left if (erasure.interview, path) not in self._told_left]:
            self._told_left.add((erasure.interview, path))  # It is tried again each minute, and told once.
            self.dashboard.alert("withdrawal", f"Remove interview {erasure.interview} from {path}; Harken could not.")

    @property
    def _seats(self) -> int:
        return sum(not interview.finished.is_set() for interview in self.interviews.values())

    @property
    def _free_seats(self) -> int:
        """A closed tab must not keep the next person out. Whoever does come back is let in, even past the number."""
        most = self.settings.server.max_interviews
        lent = sum(not item.finished.is_set() and item.away_s > SEAT_KEPT_S for item in self.interviews.values())
        return most - self._seats + min(lent, most)

    @property
    def _free_bytes(self) -> int:
        try:
            return shutil.disk_usage(self.out).free
        except OSError:
            return 0
