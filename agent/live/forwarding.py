"""Carries an operator's order to the server that holds the interview, by a file in the interview's folder."""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agent.live.channel import Refusal
from agent.live.messages import CONSOLE_MESSAGES, FromConsole
from agent.records.log import write_json

POLL_S = 0.1
PATIENCE_S = 5.0


async def forward(order: FromConsole, folder: Path) -> None:
    """Raises the other server's refusal."""
    sent = folder / f"{secrets.token_hex(8)}.order"
    answer = sent.with_suffix(".answer")
    try:
        await asyncio.to_thread(write_json, sent, order.model_dump())
        async with asyncio.timeout(PATIENCE_S):
            while not answer.exists():  # noqa: ASYNC110
                await asyncio.sleep(POLL_S)
        refusal = json.loads(answer.read_bytes())
    except OSError as error:  # A timeout is one too.
        raise Refusal("unreachable", "The server that holds that interview did not answer. Try again.") from error
    finally:
        for path in (sent, answer):
            path.unlink(missing_ok=True)
    if refusal:
        raise Refusal(**refusal)


def obey_forwarded(folder: Path, obey: Callable[[FromConsole], None]) -> None:
    for sent in folder.glob("*.order"):
        with suppress(OSError, ValueError):  # Its sender has given up, or will.
            order, answer = CONSOLE_MESSAGES.validate_json(sent.read_bytes()), {}
            sent.unlink()
            try:
                obey(order)
            except Refusal as refusal:
                answer = {"code": refusal.code, "message": str(refusal)}
            write_json(sent.with_suffix(".answer"), answer)
