"""Watches a child process's memory and processor time."""

import platform
import subprocess
import threading
import time
from contextlib import suppress

import psutil


class Watch:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = psutil.Process(process.pid)
        self.peak_mb = 0
        self.cpu_s = 0.0
        threading.Thread(target=self._sample, daemon=True).start()

    def holdings(self) -> dict[str, int]:
        process = self._process
        handles = process.num_fds() if hasattr(process, "num_fds") else process.num_handles()
        return {"mb": process.memory_info().rss // 1_000_000, "threads": process.num_threads(), "handles": handles}

    def _sample(self) -> None:
        with suppress(psutil.Error):
            while self._process.status() != psutil.STATUS_ZOMBIE:
                self.peak_mb = max(self.peak_mb, self._process.memory_info().rss // 1_000_000)
                self.cpu_s = sum(self._process.cpu_times()[:2])
                time.sleep(0.1)


def machine() -> dict[str, object]:
    return {"system": platform.platform(terse=True), "cores": psutil.cpu_count(), "python": platform.python_version()}
