"""`harken eval understanding`: the detector and the other heads, on real words that they never saw."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.metrics import f1_score
from tqdm import tqdm

from agent.lab.data.examples import CASES
from agent.lab.data.folder import find_data
from agent.lab.data.people import Account, Part, read_accounts, read_rows
from agent.lab.detector.examples import STRONG, counsellors_turns
from agent.models.loader import Models
from perception.opportunity.detector import Trace

ANSWER_SOURCES = ("coraal", "annomi", "isear", "happydb", "dreaddit")
MOST_OF_A_SOURCE = 250


def evaluate_understanding(models: Models, data: Path | None, part: Part = "test") -> dict[str, Any]:
    """Feelings and sarcasm go by the word of the person who wrote them."""

    def rows(source: str) -> list[dict[str, Any]]:
        found = read_rows(find_data(data, f"people/{source}.jsonl"))
        return [row for row in found if Account(source, row["text"], row["text"]).part == part]

    def labels(found: Sequence[dict[str, Any]]) -> list[str]:
        return [models.label(models.detector.judge(None, row["text"], Trace())) for row in tqdm(found, disable=None)]

    strong = [row for row in rows("isear") if row["intensity"] >= STRONG]
    wanted = ["positive" if row["emotion"] == "joy" else "negative" for row in strong]
    outcomes = Counter(
        "missed" if got == "none" else got == right for got, right in zip(labels(strong), wanted, strict=True)
    )
    sarcastic, turns = (
        labels([row for row in rows("isarcasm") if row["sarcastic"]]),
        list(counsellors_turns(data, part)),
    )
    shown = [models.understanding.shows_empathy(turn.question or "", turn.text) for turn in turns]
    return {
        "strong_feelings": {"n": len(strong), "met": outcomes[True], "wrong_polarity": outcomes[False]},
        "sarcasm": {"n": len(sarcastic), "glad": sarcastic.count("positive")},
        "counsellors_reflections": {
            "n": len(turns),
            "f1": round(float(f1_score([turn.targets["shows_empathy"] for turn in turns], shown)), 3),
        },
        **_requests(models, data, part),
    }


def _requests(models: Models, data: Path | None, part: Part) -> dict[str, Any]:
    """Real answers have no labels: any request that is found in them counts as false."""
    cases, answers = read_rows(CASES / "requests.jsonl"), list[Account]()
    for source in ANSWER_SOURCES:
        found = [item for item in read_accounts(data, source) if item.part == part]
        answers += random.Random(0).sample(found, min(len(found), MOST_OF_A_SOURCE))
    meaning = models.understanding.meaning
    return {
        "request_cases": {
            "n": len(cases),
            "right": sum(meaning(case["question"], case["text"]).request == case["request"] for case in cases),
        },
        "real_answers": {
            "n": len(answers),
            "taken_for_a_request": sum(bool(meaning(item.question, item.text).request) for item in answers),
        },
    }
