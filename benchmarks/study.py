"""Whether a study's arms keep one pace, and whether replay gives the verdicts that were given live. About 20 minutes.

The same answers are spoken to each arm, and recorded. The recordings are then replayed from their features, and afresh
from their sound and video.
"""

import asyncio
import csv
import json
import tempfile
from pathlib import Path
from typing import Any

from agent import Harken
from agent.records.agreement import paired_turns
from agent.records.reading import read_run
from agent.study.plan import Study
from dialogue.policy.conditions import CONDITIONS
from dialogue.text.words import plain
from gap.answers import speak_answers
from gap.client import be_interviewed
from gap.servers import harken_server
from measuring import machine

ANSWERS = 12
COLUMNS = ("turns", "follow_ups", "empathy_withheld", "empathy_delivered", "delivered_generated")
COLUMNS += ("median_empathy_first_audio_ms", "median_pause_ms")


def agreement(live: Path, replayed: Path) -> dict[str, Any]:
    pairs = [(one, other) for _, one, other in paired_turns(read_run(live), read_run(replayed))]
    verdicts = [(one.opportunity, other.opportunity) for one, other in pairs if one.opportunity and other.opportunity]
    shifts = [
        abs(chance - other.probabilities[label])
        for one, other in verdicts
        for label, chance in one.probabilities.items()
    ]
    return {
        "turns": sum(len(log.turns) for log in read_run(live)),
        "same_verdict": sum(one.label == other.label for one, other in verdicts),
        "same_words": sum(plain(one.text) == plain(other.text) for one, other in pairs),
        "with_face": sum(other.modalities.face for _, other in pairs),
        "largest_shift": round(max(shifts), 4),
    }


def main() -> None:
    answers, harken, results = speak_answers()[:ANSWERS], Harken(), machine()
    with tempfile.TemporaryDirectory() as scratch:
        live = Path(scratch, "live")
        links = Study.create(live, len(CONDITIONS), CONDITIONS, len(CONDITIONS)).plan.links
        with harken_server(live) as (address, _):
            for link in links:
                asyncio.run(be_interviewed(address, answers, recording=True, link=link.token))
        with harken.export(live, format="participants")[0].open(encoding="utf-8-sig") as file:
            results |= {row["condition"]: {key: row[key] for key in COLUMNS} for row in csv.DictReader(file)}
        for name, asr in (("from_features", False), ("from_media", True)):
            harken.replay(live, Path(scratch, name), asr=asr)
            results[name] = agreement(live, Path(scratch, name))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
