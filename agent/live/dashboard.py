"""What every console shows: the interviews in progress, the last few that ended, and the alerts."""

import logging
from collections import deque
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from agent.live.floor import Show
from agent.records.log import now

ENDED_KEPT = 8  # So that their labels can still be corrected.
EVENTS_KEPT = 1500
SHOWN_EVENTS = {"words", "ignored", "decision", "turn", "played", "choice_awaited", "correction", "fault", "ended"}

logger = logging.getLogger("harken")


@dataclass
class Feed:
    facts: dict[str, Any]
    events: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=EVENTS_KEPT))
    ended: bool = False
    turns: int = 0


class Dashboard:
    """Only the event loop may call it."""

    def __init__(self) -> None:
        self.watchers: set[Show] = set()
        self.feeds: dict[str, Feed] = {}
        self.alerts: dict[int, dict[str, Any]] = {}
        self._numbers = count(1)

    def watch(self, show: Show) -> None:
        self.watchers.add(show)
        for name, feed in self.feeds.items():
            show({"type": "interview", "interview": name, **feed.facts, "events": list(feed.events)})
        show(self._standing_alerts())

    def tell(self, message: dict[str, Any]) -> None:
        for show in self.watchers:
            show(message)

    def begin(self, name: str, facts: dict[str, Any]) -> None:
        self.feeds[name] = Feed(facts)
        self.tell({"type": "interview", "interview": name, **facts, "events": []})

    def publish(self, name: str, event: dict[str, Any]) -> None:
        if event["event"] not in SHOWN_EVENTS or not (feed := self.feeds.get(name)):
            return
        feed.events.append(event)
        self.tell({"type": "event", "interview": name, "event": event})
        if event["event"] == "decision":
            risk, feed.turns = event["record"]["risk"], event["record"]["turn"]
            if risk is None:
                self.alert("unchecked", "The risk check failed. Read the answer yourself.", name)
            elif risk["present"]:
                self.alert("crisis", "The participant may be at risk. Questions have stopped.", name)
        elif event["event"] == "ended":
            feed.ended = True
            alarmed = {alert["interview"] for alert in self.alerts.values()}
            for old in [name for name, feed in self.feeds.items() if feed.ended][:-ENDED_KEPT]:
                if old not in alarmed:
                    self.forget(old)

    def forget(self, name: str) -> None:
        if self.feeds.pop(name, None):
            self.tell({"type": "forget", "interview": name})

    def alert(self, kind: str, text: str, name: str | None = None) -> None:
        """It stays until acknowledged. `text` also goes to the server's own log, so it must hold nobody's words."""
        if not any((alert["text"], alert["interview"]) == (text, name) for alert in self.alerts.values()):
            logger.warning("ALERT%s: %s", f" in interview {name}" if name else "", text)
            number, feed = next(self._numbers), self.feeds.get(name or "")
            who = feed and feed.facts["participant"]
            self.alerts[number] = {"alert": number, "kind": kind, "text": text, "interview": name, "at": now()}
            self.alerts[number]["participant"] = who
            self.tell(self._standing_alerts())

    def acknowledge(self, number: int) -> dict[str, Any] | None:
        alert = self.alerts.pop(number, None)
        self.tell(self._standing_alerts())
        return alert

    def _standing_alerts(self) -> dict[str, Any]:
        return {"type": "alerts", "alerts": list(self.alerts.values())}
