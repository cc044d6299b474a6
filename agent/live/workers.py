"""The threads that models run in, so that the event loop never computes."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, Any, TypeVar

import torch

from agent.models.voice import Clip

if TYPE_CHECKING:
    from agent.models.loader import Models

Result = TypeVar("Result")
JOIN_S = 3.0


class Worker(Executor):
    """One thread. Each interview awaits its job before it adds another, which bounds the queue.

    A thread cannot be stopped, so one that has spent `hung_s` on a job is left behind and another takes over the
    queue. They are daemons, or one that hangs would keep the process from ending.
    """

    def __init__(
        self,
        name: str,
        torch_threads: int | None = None,
        hung_s: float = float("inf"),
        on_hang: Callable[[], None] = lambda: None,
    ) -> None:
        self._name, self._torch_threads, self._hung_s, self._on_hang = name, torch_threads, hung_s, on_hang
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._busy_since_s: float | None = None

    def run(self, job: Callable[..., Result], *arguments: Any) -> "asyncio.Future[Result]":
        return asyncio.get_running_loop().run_in_executor(self, job, *arguments)

    def submit(self, job: Callable[..., Result], /, *arguments: Any, **options: Any) -> "Future[Result]":
        since_s, future = self._busy_since_s, Future[Result]()
        if self._thread is None or (since_s is not None and time.monotonic() - since_s >= self._hung_s):
            if self._thread:
                self._on_hang()
            self._busy_since_s, self._thread = None, threading.Thread(target=self._work, name=self._name, daemon=True)
            self._thread.start()
        self._jobs.put((future, lambda: job(*arguments, **options)))
        return future

    def close(self) -> None:
        """The thread ends after the jobs that it has."""
        self._jobs.put(None)

    def join(self) -> None:
        if self._thread:
            self._thread.join(JOIN_S)

    def _work(self) -> None:
        if self._torch_threads:
            torch.get_num_threads()  # Makes torch set this thread up now, and not later from another thread's value.
            torch.set_num_threads(self._torch_threads)
        while self._thread is threading.current_thread() and self._do(self._jobs.get()):
            pass

    def _do(self, item: "tuple[Future[Any], Callable[[], Any]] | None") -> bool:
        if item and item[0].set_running_or_notify_cancel():
            future, job = item
            self._busy_since_s = time.monotonic()
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
            if self._thread is threading.current_thread():
                self._busy_since_s = None
        return item is not None


class Workers:
    """Shared by all interviews. Decisions have a thread of their own, so that no reply holds up a risk check."""

    def __init__(self, models: "Models") -> None:
        self.models, self.voice_rate, threads = models, models.voice.sample_rate, models.threads
        self._clips: dict[str, Clip] = {}
        self._awaited: list[threading.Event] = []  # For each reply that is being written or is queued.
        # A little sooner, so that the job after one that was given up on gets a thread.
        hung_s = 0.9 * models.settings.server.model_deadline_s
        self.transcription = Worker("transcription", None, hung_s)
        self.decisions = Worker("decisions", threads, hung_s)
        self.ahead = Worker("ahead", threads, hung_s)  # Decisions on an answer that may yet go on.
        self.replies = Worker("replies", threads, hung_s)
        # These two models are not thread-safe, so a thread that hangs keeps its own, and the next loads another.
        self.faces = Worker("faces", 1, hung_s, lambda: models.unload("faces"))
        self.voice = Worker("voice", None, hung_s, lambda: models.unload("voice"))

    @property
    def owes_a_reply(self) -> bool:
        return any(is_awaited.is_set() for is_awaited in list(self._awaited))

    async def reply(self, job: Callable[[Callable[[], bool]], Result], is_awaited: threading.Event) -> Result | None:
        """`job` is told when to stop. One that nobody waits for yet gives way to any other, and then gives None."""
        stopped = threading.Event()

        def must_stop() -> bool:
            if self.owes_a_reply and not is_awaited.is_set():
                stopped.set()
            return stopped.is_set()

        def write() -> Result | None:
            return None if must_stop() else job(must_stop)

        self._awaited.append(is_awaited)
        try:
            result = await self.replies.run(write)
            return None if stopped.is_set() else result
        finally:
            stopped.set()
            self._awaited.remove(is_awaited)

    async def synthesise_slowly(self, text: str) -> Clip:
        return await self.voice.run(lambda: self.models.voice.speak_slowly(text))

    async def synthesise(self, text: str, keep: bool = False) -> Clip:
        """`keep` is for fixed phrases only, never for a participant's words."""

        def speak() -> Clip:
            return self.models.voice.speak(text)

        clip = self._clips.get(text) or await self.voice.run(speak)
        if keep:
            self._clips[text] = clip
        return clip

    def close(self) -> None:
        workers = (self.transcription, self.decisions, self.ahead, self.replies, self.faces, self.voice)
        for worker in workers:
            worker.close()
        for worker in workers:
            worker.join()


async def cancel(*tasks: "asyncio.Task[Any]") -> None:
    """And wait until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
