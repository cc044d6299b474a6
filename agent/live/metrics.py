"""Prometheus metrics. They count and time, and say nothing of what anyone said or felt."""

import threading
from collections.abc import Callable
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

BUCKETS_S = (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 20)


class Metrics:
    def __init__(self, capacity: int, seats: Callable[[], int], consoles: Callable[[], int]) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        ours: dict[str, Any] = {"namespace": "harken", "registry": self._registry}
        Gauge("interviews_max", "Interviews that this server will hold", **ours).set(capacity)
        Gauge("interviews_running", "Interviews in progress or connecting", **ours).set_function(seats)
        Gauge("consoles", "Consoles connected", **ours).set_function(consoles)
        Gauge("threads", "Python threads", **ours).set_function(threading.active_count)
        self.refusals = Counter("refusals", "Newcomers turned away", ["reason"], **ours)
        self._interviews = Counter("interviews", "Interviews begun", **ours)
        self._turns = Counter("turns", "Turns settled", **ours)
        self._faults = Counter("faults", "Stages that failed or hung", ["stage"], **ours)
        self._stages = Histogram("stage_seconds", "Time in a stage of a turn", ["stage"], buckets=BUCKETS_S, **ours)

    def observe(self, event: dict[str, Any]) -> None:
        if event["event"] == "started":
            self._interviews.inc()
        elif event["event"] == "fault":
            self._faults.labels(event["stage"]).inc()
        elif event["event"] == "turn":
            self._turns.inc()
            for stage, spent_ms in event["record"]["timings_ms"].items():
                self._stages.labels(stage).observe(spent_ms / 1000)

    def text(self) -> bytes:
        return generate_latest(self._registry)
