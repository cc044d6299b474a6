"""What every console shows: the interviews in progress, the last few that ended, and the alerts."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import Any

from agent.live.screen import Show
from agent.records.log import now

ENDED_KEPT = 8  # So that their labels can still be corrected.
EVENTS_KEPT = 1500
TELL_AGAIN_S = 20.0
SHOWN_FACTS = ("participant", "condition", "consent")
SHOWN_EVENTS = {
    *(
        "words",
        "ignored",
        "decision",
        "turn",
        "played",
        "line",
        "choice_awaited",
        "choice_extended",
        "correction",
        "fault",
        "restarted",
        "ended",
    )
}
SAFETY_ALERTS = {
    "crisis": "The participant may be at risk. Questions have stopped.",
    "emergency": "A life may be in danger now. The participant is being told to call the emergency number.",
    "silent": "The participant has gone silent in a crisis hold.",
    "left": "The participant has paused or left, in a crisis hold or without answering the safety question.",
    "declined": "The participant passed on the safety question. Read their last answers.",
    "unchecked": "The risk check failed. Read the answer yourself.",
}

logger = logging.getLogger("harken")


@dataclass
class Feed:
    facts: dict[str, Any]
    events: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=EVENTS_KEPT))
    server: str | None = None  # Which other server holds it.
    status: dict[str, Any] = field(default_factory=dict)
    ended: bool = False
    turns: int = 0
    offset: int = 0  # How much of its journal has been read back.
    amendments: list[dict[str, Any]] = field(default_factory=list)


def is_amendment(entry: dict[str, Any]) -> bool:
    """What a command or another server may add to any interview's journal."""
    return bool(entry["event"] == "correction" or entry.get("act") == "acknowledge")


def standing_alerts(journal: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that nobody has acknowledged, each with whether it was `sent` by the researcher's channels."""
    standing: dict[str, dict[str, Any]] = {}
    for entry in journal:
        if entry["event"] == "alert":
            standing.setdefault(entry["kind"], dict(entry))["sent"] = False
        elif entry["event"] == "alert_sent" and entry["kind"] in standing:
            standing[entry["kind"]]["sent"] = True
        elif entry.get("act") == "acknowledge":
            standing.pop(entry["alert"], None)
    return list(standing.values())


class Dashboard:
    """Only the event loop may call it. `on_alert` is told of each new alert."""

    def __init__(self, on_alert: Callable[[dict[str, Any]], None]) -> None:
        self.watchers: set[Show] = set()
        self.feeds: dict[str, Feed] = {}
        self.alerts: dict[int, dict[str, Any]] = {}
        self._numbers, self._on_alert = count(1), on_alert

    def watch(self, show: Show) -> None:
        self.watchers.add(show)
        for name, feed in self.feeds.items():
            show({"type": "interview", "interview": name, **feed.facts, "events": list(feed.events)})
        show(self._standing_alerts())

    def tell(self, message: dict[str, Any]) -> None:
        for show in self.watchers:
            show(message)

    def begin(
        self, name: str, facts: dict[str, Any], journal: Sequence[dict[str, Any]] = (), server: str | None = None
    ) -> Feed:
        """With a `journal`, it is one from before a restart, or another `server`'s, which sends its own alerts."""
        feed = self.feeds[name] = Feed({key: facts.get(key) for key in SHOWN_FACTS}, server=server)
        self.tell({"type": "interview", "interview": name, **feed.facts, "events": []})
        for event in journal:
            if event["event"] != "alert":
                self.publish(name, event)
        for alert in standing_alerts(journal):
            self.alert(alert["kind"], SAFETY_ALERTS[alert["kind"]], name, alert["at"], alert["sent"] or bool(server))
        return feed

    def show_status(self, name: str, status: dict[str, Any]) -> None:
        if feed := self.feeds.get(name):
            feed.status = status
            self.tell({"type": "status", "interview": name, **status})

    def publish(self, name: str, event: dict[str, Any]) -> None:
        feed = self.feeds.get(name)
        if event["event"] == "alert":
            self.alert(event["kind"], SAFETY_ALERTS[event["kind"]], name, is_sent=bool(feed and feed.server))
        if not feed or event in feed.amendments:  # Ours come back from the journal too.
            return
        if is_amendment(event):
            feed.amendments.append(event)
        if event.get("act") == "acknowledge":
            for number, alert in list(self.alerts.items()):
                if (alert["interview"], alert["kind"]) == (name, event["alert"]):
                    self.acknowledge(number)
        if event["event"] not in SHOWN_EVENTS:
            return
        feed.events.append(event)
        self.tell({"type": "event", "interview": name, "event": event})
        if event["event"] == "decision":
            feed.turns = event["record"]["turn"]
        elif event["event"] == "ended":
            feed.ended = True
            alarmed = {alert["interview"] for alert in self.alerts.values()}
            for old in [name for name, feed in self.feeds.items() if feed.ended][:-ENDED_KEPT]:
                if old not in alarmed:
                    self.forget(old)

    def forget(self, name: str) -> None:
        if self.feeds.pop(name, None):
            self.tell({"type": "forget", "interview": name})

    def alert(
        self,
        kind: str,
        text: str,
        name: str | None = None,
        at: str | None = None,
        is_sent: bool = False,
        server: str | None = None,
    ) -> int:
        """Returns its number. It stays until acknowledged. `text` leaves the folder, so it holds nobody's words."""
        alert = next((item for item in self.alerts.values() if (item["text"], item["interview"]) == (text, name)), None)
        # Someone with no console never acknowledges, and must still be told of a second crisis.
        if alert and (kind not in SAFETY_ALERTS or monotonic() - alert["told_s"] < TELL_AGAIN_S):
            return int(alert["alert"])
        logger.warning("ALERT%s: %s", f" in interview {name}" if name else "", text)
        number, feed = alert["alert"] if alert else next(self._numbers), self.feeds.get(name or "")
        self.alerts[number] = {"alert": number, "kind": kind, "text": text, "interview": name, "at": at or now()}
        self.alerts[number] |= {"participant": feed and feed.facts["participant"], "told_s": monotonic()}
        self.alerts[number]["server"] = server
        self.tell(self._standing_alerts())
        if not is_sent:
            self._on_alert(self.alerts[number])
        return int(number)

    def acknowledge(self, number: int) -> dict[str, Any] | None:
        alert = self.alerts.pop(number, None)
        self.tell(self._standing_alerts())
        return alert

    def _standing_alerts(self) -> dict[str, Any]:
        return {"type": "alerts", "alerts": list(self.alerts.values())}
