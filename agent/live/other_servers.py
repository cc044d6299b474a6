"""Puts on this server's consoles the interviews and alerts of the others on a study's folder.

Each server keeps a notice in `servers/`, which holds nobody's words. The words come from the interviews' journals.
"""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from agent.live.dashboard import SAFETY_ALERTS, Dashboard
from agent.records.log import CUT_SHORT, is_running, is_withdrawn, journal_entry, open_private
from agent.records.reading import read_facts, read_new_lines

SILENT_S = 10.0  # A server whose notice has not changed for this long is taken to be gone,
ABANDONED_S = 120.0  # and its notice is removed after this.
STOPPED = "The server that held this interview has stopped. It goes on if that server is started again."


@dataclass
class _Heard:
    """Timed by this machine's clock alone, as another's may differ."""

    notice: dict[str, Any]
    at_s: float
    has_changed: bool = False


class OtherServers:
    def __init__(self, out: Path, dashboard: Dashboard) -> None:
        self._out, self._dashboard, self._name = out, dashboard, secrets.token_hex(8)
        self._notice = out / "servers" / f"{self._name}.json"
        self._heard: dict[str, _Heard] = {}
        self._followed: set[tuple[str, str]] = set()
        self._relayed: dict[tuple[str, int], int] = {}  # By server and its number for an alert: our number.

    @property
    def have_console(self) -> bool:
        return any(notice["consoles"] for notice in self._present.values())

    async def exchange(self) -> None:
        notices = await asyncio.to_thread(self._swap, json.dumps(self._our_notice()))
        for server, notice in notices.items():
            if (heard := self._heard.get(server)) is None or heard.notice != notice:
                self._heard[server] = _Heard(notice, monotonic(), has_changed=heard is not None)
        self._heard = {server: heard for server, heard in self._heard.items() if server in notices}
        for server, notice in self._present.items():
            await self._follow(server, notice["interviews"])
            self._relay(server, notice)

    def report_stopped(self) -> None:
        """Call it once the journals have been read, so that an orderly end is seen first."""
        for name, feed in list(self._dashboard.feeds.items()):
            is_orphan = feed.server and feed.server not in self._present and not feed.ended
            if is_orphan and not is_running(self._out / name):
                self._dashboard.alert("fault", STOPPED, name)
                self._dashboard.publish(name, journal_entry("ended", how=CUT_SHORT))

    def leave(self) -> None:
        with suppress(OSError):
            self._notice.unlink()

    @property
    def _present(self) -> dict[str, dict[str, Any]]:
        """A notice that has never changed may be a dead server's."""
        return {
            server: heard.notice
            for server, heard in self._heard.items()
            if heard.has_changed and monotonic() - heard.at_s < SILENT_S
        }

    def _our_notice(self) -> dict[str, Any]:
        feeds, alerts = self._dashboard.feeds, self._dashboard.alerts
        return {
            "beat": monotonic(),
            "consoles": len(self._dashboard.watchers),
            "interviews": {
                name: None if feed.ended else feed.status for name, feed in feeds.items() if not feed.server
            },
            # Safety alerts travel by the journals, and so outlive their server.
            "alerts": [item for item in alerts.values() if item["kind"] not in SAFETY_ALERTS and not item["server"]],
            "acknowledged": [theirs for theirs, ours in self._relayed.items() if ours not in alerts],
        }

    def _swap(self, ours: str) -> dict[str, dict[str, Any]]:
        with suppress(OSError):  # A full disk has an alert of its own.
            self._notice.parent.mkdir(mode=0o700, exist_ok=True)
            with open_private(partial := self._notice.with_suffix(".partial"), "w") as file:
                file.write(ours)
            partial.replace(self._notice)
        notices = {}
        for path in set(self._notice.parent.glob("*.json")) - {self._notice}:
            with suppress(OSError, ValueError):
                if (heard := self._heard.get(path.stem)) and monotonic() - heard.at_s > ABANDONED_S:
                    path.unlink()
                notices[path.stem] = json.loads(path.read_bytes())
        return notices

    async def _follow(self, server: str, statuses: dict[str, dict[str, Any] | None]) -> None:
        dashboard = self._dashboard
        for name, status in statuses.items():
            folder, known = self._out / name, dashboard.feeds.get(name)
            is_new = not known or (status is not None and bool(known.ended or known.server))
            if is_new and (server, name) not in self._followed and not is_withdrawn(folder):
                with suppress(OSError, ValueError):
                    journal, offset = await asyncio.to_thread(read_new_lines, folder / "events.jsonl", 0)
                    facts = read_facts(folder)
                    dashboard.forget(name)
                    dashboard.begin(name, facts, journal, server).offset = offset
                    self._followed.add((server, name))
            if status and (feed := dashboard.feeds.get(name)) and feed.server == server and not feed.ended:
                dashboard.show_status(name, status)

    def _relay(self, server: str, notice: dict[str, Any]) -> None:
        dashboard, standing = self._dashboard, {(server, alert["alert"]): alert for alert in notice["alerts"]}
        for key, alert in standing.items():
            if key not in self._relayed:
                kind, text, name, at = (alert[field] for field in ("kind", "text", "interview", "at"))
                self._relayed[key] = dashboard.alert(kind, text, name, at, is_sent=True, server=server)
        for key in [key for key in self._relayed if key[0] == server and key not in standing]:
            dashboard.acknowledge(self._relayed.pop(key))
        for owner, number in notice["acknowledged"]:
            if owner == self._name and number in dashboard.alerts:
                dashboard.acknowledge(number)
