"""Starts the servers that the live benchmarks talk to."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from measuring import Watch

# The shipped words, with no time limit and no summary, and an opening as short as the peer's.
PROTOCOL = 'version = 1\nname = "benchmark"\nshipped_words = true\nopening = ["Hello."]\n'
TOPIC = '[[topics]]\nphase = "deep"\nquestion = "What else?"\n'
# Every answer that calls for empathy gets it, and each stands alone.
EVERY_TURN = ("interview.max_empathy_in_a_row=100", "interview.questions_per_topic=0")


def enter_own_network() -> None:
    """Start again where there is only loopback, so that nothing, ours or the peer's, can reach out."""
    unshare = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        sys.exit("No network namespace could be made; this benchmark needs Linux, unshare and ip")
    os.execvp("unshare", [*unshare, sys.executable, *sys.argv, "--isolated"])


@contextmanager
def server(*command: str | Path) -> Iterator[tuple[str, Watch]]:
    """Its address is the end of the first line that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            watch = Watch(process)
            assert process.stdout
            if not (announced := process.stdout.readline().split()):
                sys.exit(f"{' '.join(map(str, command))} ended before it was ready; its error is above")
            yield announced[-1], watch
        finally:
            process.terminate()


def harken_server(out: Path, *settings: str) -> AbstractContextManager[tuple[str, Watch]]:
    """With more questions than any benchmark has answers."""
    (out / "protocol.toml").write_text(PROTOCOL + TOPIC * 500, encoding="utf-8")
    options = (f"--set={item}" for item in (f"interview.protocol={out}/protocol.toml", *settings))
    return server(sys.executable, "-m", "agent", "serve", "--port=0", f"--out={out}", *options)
