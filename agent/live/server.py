"""`harken serve`: the page and its WebSocket on one port."""

import asyncio
import contextlib
import gc
import ipaddress
import json
import logging
import signal
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from websockets.asyncio.server import ServerConnection, serve

from agent.interviewer import Interviewer, Turn
from agent.live.pages import Pages
from agent.live.peer import offer_only
from agent.live.session import Session, Studio
from agent.live.workers import Workers
from agent.models import Models
from dialogue.protocol import Protocol
from perception.face.embedding import FACE_KIND

MAX_MESSAGE_BYTES = 64_000
BUSY = "Harken is with someone else just now. Please try again in a few minutes."

logger = logging.getLogger("harken")


def run_server(models: Models, host: str, port: int, out: Path, on_ready: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM, which close the interviews in progress cleanly."""
    protocol = models.settings.load_protocol()
    with _listen_on(host, port) as listening:
        _check_writable(out)
        logger.info("Loading the models")
        _rehearse(models, protocol)
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(_serve(models, protocol, listening, out, on_ready))


async def _serve(
    models: Models, protocol: Protocol, listening: socket.socket, out: Path, on_ready: Callable[[str], None]
) -> None:
    address, port = listening.getsockname()[:2]
    offer_only(address)
    studio = Studio(models, Workers(models.threads), models.settings, protocol, out, asyncio.Event())
    sessions: set[asyncio.Task[None]] = set()

    async def welcome(connection: ServerConnection) -> None:
        if len(sessions) >= models.settings.server.max_interviews or studio.stopping.is_set():
            await connection.send(json.dumps({"type": "error", "message": BUSY}))
            return
        session = asyncio.create_task(Session(connection, studio).run())
        sessions.add(session)
        session.add_done_callback(sessions.discard)
        await session

    for stop in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError, RuntimeError):  # Windows, or not the main thread.
            asyncio.get_running_loop().add_signal_handler(stop, studio.stopping.set)
    async with serve(welcome, sock=listening, process_request=Pages(address).respond, max_size=MAX_MESSAGE_BYTES):
        synthesis = asyncio.create_task(_presynthesise(studio))
        on_ready(f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/")
        try:
            await studio.stopping.wait()
        finally:
            studio.stopping.set()
            synthesis.cancel()
            await asyncio.gather(synthesis, *sessions, return_exceptions=True)
            studio.workers.close()


def _listen_on(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        address = None
    if address is None or not address.is_loopback:
        raise ValueError(f"--host {host} would send interviews over the network unencrypted; use 127.0.0.1")
    try:
        return socket.create_server((str(address), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ValueError(f"port {port} is in use or not allowed; choose another with --port") from error


def _check_writable(out: Path) -> None:
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise ValueError(f"interviews cannot be saved in {out} ({error.strerror}); choose another --out") from error


def _rehearse(models: Models, protocol: Protocol) -> None:
    """Load and run every model now, so that a fault or a slow first call falls on no participant."""
    models.fetch()
    interviewer = Interviewer(models, models.settings, protocol, None)
    interviewer.reflect(interviewer.decide(Turn("I missed the last train home."), always_empathise=True))
    _ = models.transcriber, models.endings, models.loss.probability(None, "hello"), models.provenance
    models.voice.speak(protocol.opening[0], keep=True)
    if models.face_kind == FACE_KIND:
        models.faces.read(np.zeros((64, 64, 3), np.uint8))
    elif models.face_kind:
        logger.info("This detector reads %s faces, which a camera cannot give: the face is masked", models.face_kind)
    gc.collect()
    gc.freeze()  # A full collection over the libraries' objects would stall the audio.


async def _presynthesise(studio: Studio) -> None:
    """In the order in which they may be needed, and one at a time, so that a live sentence never waits long."""
    protocol = studio.protocol
    lead_ins = [kind for _, kind in protocol.lead_ins if kind]
    phrases = [*protocol.opening, protocol.topics[0].question, *(kind[0] for kind in lead_ins), *protocol.crisis.script]
    phrases += [*protocol.acknowledgements, *(phrase for kind in lead_ins for phrase in kind)]
    phrases += [*protocol.backchannels, *protocol.invitations.negative, *protocol.invitations.positive]
    phrases += [
        line for topic in protocol.topics for line in (topic.introduction, topic.question, topic.follow_up) if line
    ]
    for phrase in phrases:
        await studio.workers.voice.run(studio.models.voice.speak, phrase, True)
