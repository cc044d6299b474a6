"""Decides whether to empathise with a turn, and with which lead-in."""

from collections.abc import Mapping
from dataclasses import dataclass

from dialogue.policy.phrases import PhraseBook
from dialogue.policy.protocol import LeadIns
from dialogue.text.clauses import CLAUSE_BREAK, PhraseClassifier
from dialogue.text.lexicon import DEATH
from dialogue.text.words import plain

CLEARLY_BAD = 0.7
BEREAVEMENT_PROBABILITY = 0.35  # Low, as a false alarm only withholds a cheer.
MAX_CLAUSES, CLAUSE_WORDS = 8, 20


@dataclass(frozen=True)
class EmpathyOptions:
    max_in_a_row: int
    polarity_certainty: float


@dataclass(frozen=True)
class Opportunity:
    """The detector's verdict on an instance."""

    label: str
    probabilities: Mapping[str, float]
    threshold: float
    shadowed: bool = False  # Good news, part of which reads as bad.
    hints_at_death: bool = False  # The loss check's finding. Bad news is not checked, as it gets sympathy anyway.
    chosen: bool = False  # The label is an operator's, whatever the probabilities.

    @property
    def polarity(self) -> str:
        if self.chosen and self.label != "none":
            return self.label
        return "positive" if self.probabilities["positive"] > self.probabilities["negative"] else "negative"

    def describe(self) -> str:
        if self.chosen:
            return f"the operator chose {self.label}"
        chance = self.probabilities[self.polarity]
        if self.label != "none":
            return f"{self.label} {chance:.2f} is above the threshold"
        if chance >= self.threshold:
            return f"{self.polarity} {chance:.2f}, but the polarity is in doubt"
        return f"{self.polarity} {chance:.2f} is below the threshold"


@dataclass(frozen=True)
class Empathy:
    lead_in: str
    polarity: str
    reflect: bool  # Whether the speaker may go on from the lead-in.
    caveat: str | None = None


def tells_of_death(text: str) -> bool:
    return bool(DEATH.search(plain(text)))


def tells_of_hardship(text: str, judge: PhraseClassifier) -> bool:
    """Whether any clause, read alone, is clearly bad news. It may be sarcasm, or a joy that does not outweigh it."""
    clauses = [" ".join(part.split()[:CLAUSE_WORDS]) for part in CLAUSE_BREAK.split(text) if len(part.split()) > 2]
    return len(clauses) > 1 and any(item["negative"] >= CLEARLY_BAD for item in judge(clauses[-MAX_CLAUSES:]))


def choose_empathy(
    opportunity: Opportunity, text: str, lead_ins: LeadIns, phrases: PhraseBook, options: EmpathyOptions
) -> Empathy:
    """No guard follows a lead-in, so it is reserved whenever a warmer one could be wrong."""
    polarity, chances = opportunity.polarity, opportunity.probabilities
    either = chances["negative"] + chances["positive"]
    doubt = 0.0 if opportunity.chosen else either - chances[polarity]
    bearable = either * (1 - options.polarity_certainty)

    def reserved(reflect: bool, caveat: str) -> Empathy:
        return Empathy(phrases.fresh(lead_ins.mixed) or phrases.any(lead_ins.neutral), polarity, reflect, caveat)

    if doubt > bearable:
        return Empathy(phrases.any(lead_ins.neutral), polarity, False, "the polarity is in doubt")
    # Gladness at bad news wounds more than sympathy for good news does.
    if polarity == "positive" and doubt > bearable / 2:
        return reserved(False, "the polarity is in some doubt")
    if polarity == "positive" and (opportunity.shadowed or opportunity.hints_at_death or tells_of_death(text)):
        # The guard knows only of a death that is named, so it could pass a sentence that celebrates another.
        reflect = tells_of_death(text) or not opportunity.hints_at_death
        return reserved(reflect, "the answer also tells of a loss or a hardship")
    warm = lead_ins.negative if polarity == "negative" else lead_ins.positive
    return Empathy(phrases.fresh(warm) or phrases.fresh(lead_ins.neutral) or phrases.any(warm), polarity, True)
