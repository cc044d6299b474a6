"""What the participant's page shows, kept so that a page that comes back can be brought up to date."""

from collections import deque
from typing import Any

from agent.live.floor import Show

CAPTIONS_KEPT = 200
LASTING = ("state", "question", "expression", "resources", "hold", "paused", "ended")


class Screen:
    def __init__(self) -> None:
        self._page: Show | None = None
        self._captions: deque[dict[str, Any]] = deque(maxlen=CAPTIONS_KEPT)
        self._latest: dict[str, dict[str, Any]] = {}

    @property
    def state(self) -> str:
        return str(self._latest.get("state", {}).get("state", "connecting"))

    def show(self, message: dict[str, Any]) -> None:
        if message["type"] in LASTING:
            self._latest.pop(message["type"], None)  # To keep them in the order in which they came.
            self._latest[message["type"]] = message
        elif message["type"] == "caption" and message["final"]:
            self._captions.append(message)
        if self._page:
            self._page(message)

    def attach(self, page: Show) -> None:
        self._page = page
        for message in (*self._captions, *self._latest.values()):
            page(message)

    def detach(self, page: Show) -> bool:
        """False if another page has taken its place."""
        if self._page != page:
            return False
        self._page = None
        return True
