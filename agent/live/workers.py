"""The threads that models run in, so that the event loop never computes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")


class Worker:
    """One thread. Each interview awaits its job before it adds another, which bounds the queue."""

    def __init__(self, name: str, torch_threads: int | None = None) -> None:
        self._executor = ThreadPoolExecutor(1, name, _limit_threads, (torch_threads,))

    def run(self, job: Callable[..., Result], *arguments: Any) -> "asyncio.Future[Result]":
        return asyncio.get_running_loop().run_in_executor(self._executor, job, *arguments)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)


class Workers:
    """Shared by all interviews. Decisions have a thread of their own, so that no reply holds up a risk check."""

    def __init__(self, threads: int) -> None:
        self.transcription = Worker("transcription")
        self.decisions = Worker("decisions", threads)
        self.replies = Worker("replies", threads)
        self.faces = Worker("faces", 1)
        self.voice = Worker("voice")

    def close(self) -> None:
        for worker in (self.transcription, self.decisions, self.replies, self.faces, self.voice):
            worker.close()


async def cancel(*tasks: "asyncio.Task[Any]") -> None:
    """And wait until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _limit_threads(count: int | None) -> None:
    if count:
        torch.get_num_threads()  # Makes torch set this thread up now, and not later from another thread's value.
        torch.set_num_threads(count)
