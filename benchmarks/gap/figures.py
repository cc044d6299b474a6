"""From what the client heard to the benchmark's figures."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from dialogue.text.words import spoken_words
from gap.answers import Answer
from gap.client import Trace

BURST_GAP_S = 0.3
TRANSPORT_S = 0.3
SHORT_S, LONG_S = (3, 7), 50


def summarise(answers: Sequence[Answer], trace: Trace, generated: Collection[str] | None) -> dict[str, Any]:
    """`generated` holds the agent's lines that a language model wrote; None if it wrote them all."""
    starts = [*trace.sound[:1], *(now for before, now in pairwise(trace.sound) if now - before > BURST_GAP_S)]
    rows, captions_its_lines = [], any(speaker == "agent" for _, speaker, _ in trace.captions)
    next_begins = [*(began for began, _ in trace.answers[1:]), float("inf")]
    for answer, (began, ended), until in zip(answers, trace.answers, next_begins, strict=True):
        row: dict[str, Any] = {"kind": answer.kind, "length_s": ended - began}
        # Harken captions every line but a backchannel. From a system that has none, any sound takes the floor.
        takes_the_floor = not captions_its_lines or any(
            speaker == "agent" and began < shown < ended for shown, speaker, _ in trace.captions
        )
        row["cut_off"] = takes_the_floor and any(began < start < ended + TRANSPORT_S for start in starts)
        # What arrives sooner was begun over the answer, and is no reply to the whole of it.
        row["gap"] = next((start - ended for start in starts if ended + TRANSPORT_S <= start < until), None)
        row["generated"] = row["gap"] if generated is None else None
        captions = [caption for caption in trace.captions if began <= caption[0] < until]
        for shown, speaker, text in captions:
            onset = next((time for time in trace.sound if shown < time < until), None)
            if speaker == "agent" and shown > ended and text in (generated or ()) and onset:
                before = [time for time in trace.sound if ended < time < onset]
                row["generated"], row["pause"] = onset - ended, onset - before[-1] if before else None
        heard = " ".join(text for _, speaker, text in captions if speaker == "you")
        row["errors"] = edit_distance(spoken_words(answer.text), spoken_words(heard))
        rows.append(row)
    headline = [row for row in rows if row["kind"] == "empathy"]
    with_real_pauses = [row for row in rows if row["kind"] == "real_pauses"]
    return _spread(headline, "gap") | {
        "other_answers": _spread([row for row in rows if row["kind"] == "other"], "gap"),
        "yes_or_no": _spread([row for row in rows if row["kind"] == "yes_or_no"], "gap"),
        "real_pauses": _spread(with_real_pauses, "gap")
        | {"talked_over": sum(row["cut_off"] for row in with_real_pauses)},
        "short_answers": _spread([row for row in headline if SHORT_S[0] <= row["length_s"] <= SHORT_S[1]], "gap"),
        "long_answers": _spread([row for row in headline if row["length_s"] >= LONG_S], "gap"),
        "first_generated_word": _spread(headline, "generated"),
        "pause_after_lead_in": _spread(headline, "pause"),
        "cut_off": sum(row["cut_off"] for row in rows),
        "unanswered": sum(row["gap"] is None for row in rows),
        "word_error_rate": round(
            sum(row["errors"] for row in rows) / sum(len(spoken_words(a.text)) for a in answers), 3
        ),
        "loop_lag_p99_ms": round(1000 * np.percentile(trace.pings_s, 99)),
        "gaps_ms": [row["gap"] and round(1000 * row["gap"]) for row in rows],
    }


def _spread(rows: Sequence[dict[str, Any]], key: str) -> dict[str, int | None]:
    values = [1000 * row[key] for row in rows if row.get(key) is not None]
    median, p95 = map(round, np.percentile(values, [50, 95])) if values else (None, None)
    return {"median_ms": median, "p95_ms": p95, "n": len(values)}


def edit_distance(said: Sequence[str], heard: Sequence[str]) -> int:
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(said, 1):
        above, costs = costs, [row]
        for column, other in enumerate(heard):
            costs.append(min(costs[-1] + 1, above[column + 1] + 1, above[column] + (word != other)))
    return costs[-1]
