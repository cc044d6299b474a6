"""What the participant's page shows, kept so that a page that comes back can be brought up to date."""

from collections import deque
from collections.abc import Callable
from typing import Any

CAPTIONS_KEPT = 200

Show = Callable[[dict[str, Any]], None]


class Screen:
    def __init__(self) -> None:
        self._page: Show | None = None
        self._captions: deque[dict[str, Any]] = deque(maxlen=CAPTIONS_KEPT)
        self._view: dict[str, dict[str, Any]] = {}

    def show(self, message: dict[str, Any]) -> None:
        if message["type"] == "caption" and message["final"]:
            self._captions.append(message)
        if self._page:
            self._page(message)

    def update(self, view: dict[str, dict[str, Any]]) -> None:
        """Sends only the parts that changed."""
        before, self._view = self._view, view
        for kind, fields in view.items():
            if before.get(kind) != fields:
                self.show({"type": kind, **fields})

    def attach(self, page: Show) -> None:
        self._page = page
        for message in (*self._captions, *({"type": kind, **fields} for kind, fields in self._view.items())):
            page(message)

    def detach(self, page: Show) -> bool:
        """False if another page has taken its place."""
        if self._page != page:
            return False
        self._page = None
        return True
