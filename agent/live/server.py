"""`harken serve`: the pages and their WebSockets on one port."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from websockets.asyncio.server import ServerConnection, serve

from agent.live.channel import MAX_MESSAGE_BYTES
from agent.live.console import attend_console, attend_other_consoles
from agent.live.endpoint import Endpoint
from agent.live.pages import CONSOLE_SOCKET, Pages, path_of
from agent.live.peer import offer_only
from agent.live.service import Service
from agent.live.session import Session
from agent.live.warm_up import prepare_phrases, warm_up
from agent.live.workers import cancel
from agent.models.loader import Models
from agent.study.lock import check_lock
from agent.study.plan import Study

PING_S = 5.0  # With the timeout, how soon a silent drop pauses its interview.
PING_TIMEOUT_S = 10.0
LAST_MESSAGES_S = 2.0
SIGNAL_POLL_S = 0.2  # A handler runs only when the main thread does, and the signal may have gone to another.

logger = logging.getLogger("harken")
# Any stranger's bad handshake would print a traceback, and at its lowest level it prints every message.
_quiet = logging.Logger("harken.websockets", logging.CRITICAL)


def run_server(models: Models, host: str, port: int, out: Path, on_ready: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM, which close the interviews in progress cleanly."""
    protocol = models.settings.load_protocol()
    endpoint = Endpoint.check(host, models.settings.server, out)
    with endpoint.listen(port) as listening:
        endpoint.check_media()
        check_writable(out)
        logger.info("Loading the models")
        models.fetch()
        study = open_study(models, out)
        warm_up(models, protocol)
        gc.collect()
        gc.freeze()  # A full collection over the libraries' objects would stall the audio.

        async def main() -> None:
            service = Service(models, protocol, out, study)
            with _stopped_by_signals(service.stopping):
                async with serving(service, endpoint, listening) as address:
                    token = "" if models.settings.server.console_token else f"#token={service.console_token}"
                    print(f"The operator's console is at {address}console{token}", file=sys.stderr, flush=True)
                    on_ready(address)
                    while not service.stopping.is_set():  # noqa: ASYNC110
                        await asyncio.sleep(SIGNAL_POLL_S)

        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(main())


@contextlib.asynccontextmanager
async def serving(service: Service, endpoint: Endpoint, listening: socket.socket) -> AsyncIterator[str]:
    """Gives the page's address."""

    async def welcome(connection: ServerConnection) -> None:
        try:
            if connection.request and path_of(connection.request) == CONSOLE_SOCKET:
                await attend_console(connection, service)
            else:
                await Session(connection, service).run()
        except Exception as error:  # Only its kind is logged, as its text could quote a participant.
            service.dashboard.alert("fault", f"A connection was closed on a fault ({type(error).__name__}).")

    offer_only(endpoint.media_address, loopback=not endpoint.is_remote)
    service.take_up_unfinished()
    async with serve(
        welcome,
        sock=listening,
        ssl=endpoint.tls,
        process_request=Pages(endpoint, service).respond,
        compression=None,  # Sound and pictures would cost the event loop time, and shrink little.
        max_size=MAX_MESSAGE_BYTES,
        ping_interval=PING_S,
        ping_timeout=PING_TIMEOUT_S,
        close_timeout=LAST_MESSAGES_S,
        server_header=None,
        logger=_quiet,
    ):
        chores = (
            service.keep_house(),
            service.follow_folder(),
            attend_other_consoles(service),
            prepare_phrases(service.workers, service.protocol),
        )
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield endpoint.url(listening.getsockname()[1])
        finally:
            await cancel(*tasks)
            await service.close()
            await asyncio.sleep(0.1)  # For the pages to be told.
    await asyncio.to_thread(service.workers.close)


def open_study(models: Models, out: Path) -> Study | None:
    if not Study.exists(out):
        return None
    study, settings = Study(out), models.settings
    if len(study.plan.conditions) > 1 and settings.study.equal_pause_s and not settings.reply.lead_in:
        raise ValueError(
            "with no lead-in, the arms that write a reply would begin later than the others; "
            "set reply.lead_in=true, or study.equal_pause_s=0 to allow it"
        )
    check_lock(study, models)
    return study


def check_writable(out: Path) -> None:
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise ValueError(f"interviews cannot be saved in {out} ({error.strerror}); choose another --out") from error


@contextlib.contextmanager
def _stopped_by_signals(stopping: asyncio.Event) -> Iterator[None]:
    """With `signal.signal`, as Windows has no `add_signal_handler`. A closed terminal stops it too."""
    loop, names = asyncio.get_running_loop(), ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    stops = [getattr(signal, name) for name in names if hasattr(signal, name)]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # Under nohup.
        stops.remove(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        stops = []
    before = {stop: signal.signal(stop, lambda *_: loop.call_soon_threadsafe(stopping.set)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler or signal.SIG_DFL)
