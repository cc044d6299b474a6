"""Sends alerts to a researcher who is not watching the console, by the channels that they have set."""

import asyncio
import logging
import os
import shlex
import subprocess
from collections.abc import Callable
from functools import partial

from agent.settings.schema import ServerSettings

RETRY_S = (2, 5, 15, 30, 60)  # The last is kept to, until it is sent or acknowledged.
COMMAND_DEADLINE_S = 30
TITLE = "Harken alert"


class Notifier:
    def __init__(self, settings: ServerSettings) -> None:
        self.channels: dict[str, Callable[[str], None]] = {}
        if settings.alert_url:
            self.channels["server.alert_url"] = _by_apprise(settings.alert_url)
        if settings.alert_command:
            self.channels["server.alert_command"] = partial(_by_command, settings.alert_command)

    async def deliver(self, message: str, is_wanted: Callable[[], bool], on_failure: Callable[[str], object]) -> bool:
        """Each channel is tried by itself, so that one that hangs holds up no other. True if all took it."""

        async def insist(name: str) -> bool:
            tries = 0
            while is_wanted():
                try:
                    await asyncio.to_thread(self.channels[name], message)
                    return True
                except ValueError as error:
                    if not tries:
                        on_failure(f"An alert could not be sent, and will be tried again: {error}.")
                await asyncio.sleep(RETRY_S[min(tries, len(RETRY_S) - 1)])
                tries += 1
            return False

        return bool(self.channels) and all(await asyncio.gather(*map(insist, self.channels)))


def _by_apprise(urls: str) -> Callable[[str], None]:
    from apprise import Apprise  # It takes a second to load.

    logging.getLogger("apprise").disabled = True  # It would print the address, which may hold a password.
    services = Apprise()
    if not services.add(urls):
        raise ValueError("server.alert_url is not an address that Apprise knows; docs/safety.md has examples")

    def send(message: str) -> None:
        if not services.notify(message, TITLE):
            raise ValueError("the service in server.alert_url did not take it")

    return send


def _by_command(command: str, message: str) -> None:
    try:
        arguments = command if os.name == "nt" else shlex.split(command)
        subprocess.run(
            arguments, input=f"{message}\n".encode(), capture_output=True, timeout=COMMAND_DEADLINE_S, check=True
        )
    except subprocess.CalledProcessError as error:
        raise ValueError(f"server.alert_command ended with status {error.returncode}") from error
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise ValueError(f"server.alert_command could not be run ({type(error).__name__})") from error
