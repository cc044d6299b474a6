"""Replays many interviews: here, in local processes, or on a Dask cluster."""

import multiprocessing
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from pathlib import Path

from agent.models.hardware import usable_cores
from agent.models.loader import Models
from agent.replay.interview import Outcome, replay_interview
from agent.settings.schema import Settings
from perception.recordings.sources import Source

CONNECT_DEADLINE_S = 10

_one_at_a_time = threading.Lock()  # A cluster's worker may run several threads on one set of models.


def replay_all(
    models: Models, sources: Sequence[Source], out: Path, asr: bool, jobs: int, scheduler: str | None
) -> Iterator[Outcome]:
    """Outcomes in the order in which they finish."""
    out = out.absolute()
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    if scheduler:
        yield from _on_cluster(models.settings, sources, out, asr, scheduler)
    elif min(jobs, len(sources)) > 1:
        models.fetch()
        yield from _in_processes(models.settings, sources, out, asr, min(jobs, len(sources)))
    else:
        yield from (replay_interview(models, source, out, asr, progress=True) for source in sources)


def _in_processes(settings: Settings, sources: Sequence[Source], out: Path, asr: bool, jobs: int) -> Iterator[Outcome]:
    shared = settings.model_copy(update={"threads": settings.threads or max(1, usable_cores() // jobs)})
    remaining = list(sources)
    while remaining:
        broken = []
        for source, future in _run_pool(shared, remaining, out, asr, jobs):
            if isinstance(future.exception(), BrokenProcessPool):
                broken.append(source)
            else:
                yield _outcome_of(future, source)
        # A worker that dies fails all that was pending. Those that were running are tried alone, to find the cause.
        broken.sort(key=remaining.index)
        for suspect in broken[:jobs]:
            yield from (_outcome_of(future, suspect) for _, future in _run_pool(shared, [suspect], out, asr, 1))
        remaining = broken[jobs:]


def _run_pool(
    settings: Settings, sources: Sequence[Source], out: Path, asr: bool, jobs: int
) -> Iterator[tuple[Source, "Future[Outcome]"]]:
    # A fork would copy torch's threads in the middle of their work.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(_replay_there, settings, source, out, asr): source for source in sources}
        yield from ((futures[future], future) for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(settings: Settings, sources: Sequence[Source], out: Path, asr: bool, address: str) -> Iterator[Outcome]:
    try:
        import distributed
    except ImportError as error:
        raise ValueError('--scheduler needs Dask; in Harken\'s folder, run pip install ".[cluster]"') from error
    try:
        client = distributed.Client(address, timeout=CONNECT_DEADLINE_S, set_as_default=False)
    except OSError as error:
        raise ValueError(f"no Dask scheduler answers at {address}; check the address") from error
    with client:
        futures = {client.submit(_replay_there, settings, source, out, asr, pure=False): source for source in sources}
        for future in distributed.as_completed(futures, loop=client.loop):
            yield _outcome_of(future, futures[future])


def _replay_there(settings: Settings, source: Source, out: Path, asr: bool) -> Outcome:
    with _one_at_a_time:
        return replay_interview(_models_for(settings), source, out, asr)


@lru_cache(maxsize=1)
def _models_for(settings: Settings) -> Models:
    return Models(settings)


def _outcome_of(future: "Future[Outcome]", source: Source) -> Outcome:
    if error := future.exception():
        return Outcome(source.id, "failed", error=f"its worker failed ({error!r}); run the command again to go on")
    return future.result()
