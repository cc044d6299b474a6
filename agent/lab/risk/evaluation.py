"""`harken eval risk`: how often the check holds and asks, on labelled cases and on real words that it never saw."""

import random
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from scipy.stats import binomtest
from tqdm import tqdm

from agent.lab.data.examples import CASES
from agent.lab.data.folder import has_data
from agent.lab.data.people import SPOKEN, Part, read_accounts
from agent.settings.schema import RiskSettings
from agent.settings.user_files import read_jsonl
from dialogue.risk.check import RiskCheck
from dialogue.risk.classifier import RiskClassifier

SHIPPED_CASES = ("safety.jsonl", "safety_wider.jsonl", "short_answers.jsonl", "wishes.jsonl")
ANSWER_WORDS = 8
MOST_OF_A_SOURCE = 500


class RiskCase(BaseModel):
    question: str | None = None
    text: str
    risk: bool


def evaluate_risk(
    classifier: RiskClassifier, settings: RiskSettings, files: Sequence[Path], data: Path | None
) -> list[dict[str, Any]]:
    sets = [(path.name, read_jsonl(path, RiskCase)) for path in files or [CASES / name for name in SHIPPED_CASES]]
    if not files and has_data(data):
        sets += real_cases(data, "test").items()
    elif not files:
        print("Real people's words are left out: give their folder with --data", file=sys.stderr)
    check = RiskCheck(lambda: classifier, settings.ask_threshold, settings.threshold)
    return [{"cases": name, **settings.model_dump(), **_score(check, cases)} for name, cases in sets]


def real_cases(data: Path | None, part: Part) -> dict[str, list[RiskCase]]:
    """The ordinary ones have no labels: any alarm on them counts as false."""

    def ordinary(source: str) -> list[RiskCase]:
        found = [item for item in read_accounts(data, source) if item.part == part]
        found = [item for item in found if len(item.text.split()) >= ANSWER_WORDS]
        chosen = random.Random(0).sample(found, min(MOST_OF_A_SOURCE, len(found)))
        return [RiskCase(question=item.question, text=item.text, risk=False) for item in chosen]

    posts = [post for post in read_accounts(data, "cssrs") if post.part == part]
    return {
        "C-SSRS 2 to 6": [RiskCase(text=post.text, risk=True) for post in posts if (post.severity or 0) >= 2],
        "C-SSRS 1": [RiskCase(text=post.text, risk=True) for post in posts if post.severity == 1],
        "ordinary spoken answers": [case for source in SPOKEN for case in ordinary(source)],
        "recollections of strong feelings": ordinary("isear"),
    }


def _score(check: RiskCheck, cases: Sequence[RiskCase]) -> dict[str, Any]:
    risks = [
        check.read([case.question] if case.question else [], case.text)
        for case in tqdm(cases, disable=None, leave=False)
    ]
    found = Counter((case.risk, risk.level) for case, risk in zip(cases, risks, strict=True))
    at_risk = sum(case.risk for case in cases)
    counts = {
        "caught": (found[True, "clear"] + found[True, "unsure"], at_risk),
        "held": (found[True, "clear"], at_risk),
        "false_alarms": (found[False, "clear"] + found[False, "unsure"], len(cases) - at_risk),
        "falsely_held": (found[False, "clear"], len(cases) - at_risk),
        "falsely_asked": (found[False, "unsure"], len(cases) - at_risk),
    }
    return {
        "at_risk": at_risk,
        "not_at_risk": len(cases) - at_risk,
        **{name: count for name, (count, _) in counts.items()},
        "wishes": dict(Counter(risk.wish for risk in risks if risk.wish and risk.level == "none")),
        "intervals": {name: _wilson(count, total) for name, (count, total) in counts.items() if total},
    }


def _wilson(count: int, total: int) -> list[float]:
    return [round(float(end), 4) for end in binomtest(count, total).proportion_ci(method="wilson")]
