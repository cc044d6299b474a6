"""Whether the server's memory, threads and file handles stay flat over one long interview, then many short ones.

For each it prints what the server holds, as the median of each sixth of the run. The exit status is 1 if the last sixth
holds more than the first, beyond the allowance.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import median
from time import monotonic, sleep

from agent.records.reading import read_run
from gap.answers import Answer, speak_answers
from gap.client import be_interviewed
from gap.servers import EVERY_TURN, harken_server
from measuring import Watch, machine

STRETCHES = 6
ALLOWANCE = {"mb": 100, "threads": 4, "handles": 4}
SETTLE_S = 1.0

Holdings = dict[str, int]


def long_interview(address: str, watch: Watch, answers: list[Answer], minutes: float) -> list[Holdings]:
    samples: list[Holdings] = []

    def until_time_is_up() -> Iterator[Answer]:
        end_s, upcoming = monotonic() + 60 * minutes, cycle(answers)
        while monotonic() < end_s:
            yield next(upcoming)
            samples.append(watch.holdings())

    asyncio.run(be_interviewed(address, until_time_is_up(), recording=True))
    return samples


def short_interviews(address: str, watch: Watch, answers: list[Answer], count: int) -> list[Holdings]:
    """Every tenth gives an answer. The rest leave during the greeting."""
    samples = []
    for number in range(count):
        asyncio.run(be_interviewed(address, answers[:1] if number % 10 == 0 else [], recording=bool(number % 2)))
        sleep(SETTLE_S)
        samples.append(watch.holdings())
    return samples


def is_flat(name: str, samples: list[Holdings]) -> bool:
    size = max(1, len(samples) // STRETCHES)
    parts = [samples[start : start + size] for start in range(len(samples) % size, len(samples), size)]
    medians = {key: [round(median(sample[key] for sample in part)) for part in parts] for key in ALLOWANCE}
    print(json.dumps({name: len(samples), **medians}), flush=True)
    return all(values[-1] - values[0] <= ALLOWANCE[key] for key, values in medians.items() if values)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="of the long interview (default: %(default)s)")
    parser.add_argument("--connections", type=int, default=100, help="(default: %(default)s)")
    arguments, answers = parser.parse_args(), speak_answers()
    with tempfile.TemporaryDirectory() as out:
        with harken_server(Path(out), *EVERY_TURN) as (address, watch):
            flat = is_flat("answers", long_interview(address, watch, answers, arguments.minutes))
            flat &= is_flat("connections", short_interviews(address, watch, answers, arguments.connections))
        logs = read_run(Path(out))
        faults = [event["stage"] for log in logs for event in log.events("fault")]
    print(json.dumps(machine() | {"interviews": len(logs), "faults": faults, "flat": flat}))
    return int(not flat)


if __name__ == "__main__":
    sys.exit(main())
