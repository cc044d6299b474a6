"""From what the client heard to the benchmark's figures."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from dialogue.text.words import spoken_words
from gap.answers import Answer
from gap.client import Trace

BURST_GAP_S = 0.3
BACKCHANNEL_S = 0.9
TRANSPORT_S = 0.3
SHORT_S, LONG_S = (3, 7), 50


def summarise(answers: Sequence[Answer], trace: Trace, generated: Collection[str] | None) -> dict[str, Any]:
    """`generated` holds the agent's lines that a language model wrote; None if it wrote them all."""
    starts = [trace.sound[0], *(now for before, now in pairwise(trace.sound) if now - before > BURST_GAP_S)]
    ends = [*(before for before, now in pairwise(trace.sound) if now - before > BURST_GAP_S), trace.sound[-1]]
    rows = []
    next_begins = [*(began for began, _ in trace.answers[1:]), float("inf")]
    for answer, (began, ended), until in zip(answers, trace.answers, next_begins, strict=True):
        row: dict[str, Any] = {"headline": answer.headline, "length_s": ended - began, "cut_off": False}
        for start, end in zip(starts, ends, strict=True):
            # A short sound that begins while the person is talking is a backchannel. Any other has cut them off.
            in_pause = any(low < start - began < high + TRANSPORT_S for low, high in answer.pauses_s)
            row["cut_off"] |= began < start < ended and (in_pause or end - start > BACKCHANNEL_S)
        row["gap"] = next((start - ended for start in starts if ended <= start < until), None)
        row["generated"] = row["gap"] if generated is None else None
        captions = [caption for caption in trace.captions if began <= caption[0] < until]
        for shown, speaker, text in captions:
            if speaker == "agent" and shown > ended and text in (generated or ()):
                onset = next(time for time in trace.sound if time > shown)
                before = [time for time in trace.sound if ended < time < onset]
                row["generated"], row["pause"] = onset - ended, onset - before[-1] if before else None
        heard = " ".join(text for _, speaker, text in captions if speaker == "you")
        row["errors"] = _edit_distance(spoken_words(answer.text), spoken_words(heard))
        rows.append(row)
    headline = [row for row in rows if row["headline"]]
    return _spread(headline, "gap") | {
        "other_answers": _spread([row for row in rows if not row["headline"]], "gap"),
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


def _edit_distance(said: Sequence[str], heard: Sequence[str]) -> int:
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(said, 1):
        above, costs = costs, [row]
        for column, other in enumerate(heard):
            costs.append(min(costs[-1] + 1, above[column + 1] + 1, above[column] + (word != other)))
    return costs[-1]
