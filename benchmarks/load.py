"""How the reply gap grows with the number of interviews at once. About four minutes for each number.

The clients share the server's cores. Each gives the same answers in another order, so that they do not move in step.
"""

import argparse
import asyncio
import json
import random
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from agent.records.reading import read_run
from gap.answers import Answer, speak_answers
from gap.client import Trace, be_interviewed
from gap.figures import summarise
from gap.servers import EVERY_TURN, harken_server
from measuring import machine

ANSWERS = 15


async def interview_all(address: str, orders: list[list[Answer]]) -> list[Trace]:
    return await asyncio.gather(*(be_interviewed(address, order) for order in orders))


def measure(count: int, answers: list[Answer], out: Path) -> dict[str, Any]:
    orders = [random.Random(seed).sample(answers, len(answers)) for seed in range(count)]
    with harken_server(out, *EVERY_TURN, f"server.max_interviews={count}") as (address, watch):
        began, cpu_s = perf_counter(), watch.cpu_s
        traces = asyncio.run(interview_all(address, orders))
        cores = (watch.cpu_s - cpu_s) / (perf_counter() - began)
    gaps = [gap for pair in zip(orders, traces, strict=True) for gap in summarise(*pair, None)["gaps_ms"]]
    logs = read_run(out)
    pauses = [turn.timings_ms["pause"] for log in logs for turn in log.turns if "pause" in turn.timings_ms]
    return {
        "gap_ms": np.percentile(list(filter(None, gaps)), [50, 95]).round().tolist(),
        "pause_after_lead_in_ms": np.percentile(pauses, [50, 95]).round().tolist(),
        "answers": len(gaps),
        "unanswered": gaps.count(None),
        "faults": [event["stage"] for log in logs for event in log.events("fault")],
        "mean_cores": round(cores, 2),
        "peak_mb": watch.peak_mb,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interviews", type=int, nargs="+", default=[1, 2, 3])
    counts, answers = parser.parse_args().interviews, speak_answers()[:ANSWERS]
    for count in counts:
        with tempfile.TemporaryDirectory() as out:
            print(json.dumps(machine() | {"interviews": count} | measure(count, answers, Path(out))), flush=True)


if __name__ == "__main__":
    main()
