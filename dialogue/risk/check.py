"""The risk check: a classifier backed by rules. It has had no clinical review."""

from collections.abc import Sequence
from typing import NamedTuple

from dialogue.examples import RiskExample
from dialogue.risk.classifier import RiskClassifier
from dialogue.risk.rules import broken_rule


class Risk(NamedTuple):
    present: bool
    probability: float | None
    rule: str | None

    def describe(self) -> str:
        return f"risk rule: {self.rule}" if self.rule else f"risk classifier: {self.probability:.2f}"


def check_risk(classifier: RiskClassifier, question: str | None, text: str, threshold: float) -> Risk:
    if rule := broken_rule(question, text):
        return Risk(True, None, rule)
    probability = classifier.probability(question, text)
    return Risk(probability >= threshold, round(probability, 4), None)


def score_risk(classifier: RiskClassifier, examples: Sequence[RiskExample], threshold: float) -> dict[str, float]:
    flagged = [example for example in examples if check_risk(classifier, *example[:2], threshold).present]
    at_risk, caught = sum(example.risk for example in examples), sum(example.risk for example in flagged)
    return {
        "caught": caught,
        "at_risk": at_risk,
        "false_alarms": len(flagged) - caught,
        "not_at_risk": len(examples) - at_risk,
    }
