"""Decides whether to empathise with a turn, and with which lead-in."""

from collections.abc import Mapping
from dataclasses import dataclass

from dialogue.policy.phrases import PhraseBook
from dialogue.policy.protocol import LeadIns
from dialogue.text.lexicon import DEATH
from dialogue.text.words import plain
from dialogue.understanding.meaning import Gravity, News

# Grave news gets sympathy on this share of the usual evidence, as to pass it over hurts most.
GRAVE_SHARE = 0.5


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
    hints_at_death: bool = False
    chosen: bool = False  # The label is an operator's, whatever the probabilities.
    gravity: Gravity = "serious"
    is_delicate: bool = False  # There is some chance that the news is grave.

    @classmethod
    def of(cls, label: str, probabilities: Mapping[str, float], threshold: float, news: News) -> "Opportunity":
        is_grave = news.gravity == "grave"  # Then any feeling is taken for sorrow. A warm memory stays good news.
        felt = probabilities["negative"] + (probabilities["positive"] if is_grave else 0)
        if (is_grave or news.tells_of_death) and felt >= GRAVE_SHARE * threshold and threshold < 1:
            label = "negative"
        return cls(
            label, probabilities, threshold, news.is_mixed, news.tells_of_death, False, news.gravity, news.is_delicate
        )

    @property
    def is_grave(self) -> bool:
        return self.polarity == "negative" and (self.gravity == "grave" or self.hints_at_death)

    @property
    def polarity(self) -> str:
        if self.label != "none":
            return self.label
        return "positive" if self.probabilities["positive"] > self.probabilities["negative"] else "negative"

    def describe(self) -> str:
        if self.chosen:
            return f"the operator chose {self.label}"
        chance = self.probabilities[self.polarity]
        if self.label != "none":
            why = " is above the threshold" if chance >= self.threshold else ", and the news is grave"
            return f"{self.label} {chance:.2f}{why}"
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


def choose_empathy(
    opportunity: Opportunity, text: str, lead_ins: LeadIns, phrases: PhraseBook, options: EmpathyOptions
) -> Empathy:
    """No guard follows a lead-in, so it is reserved whenever a warmer one could be wrong."""
    polarity, chances = opportunity.polarity, opportunity.probabilities
    either = chances["negative"] + chances["positive"]
    doubt = 0.0 if opportunity.chosen else either - chances[polarity]
    bearable = either * (1 - options.polarity_certainty)

    if opportunity.is_grave:  # Better said twice than met with a bare thanks.
        return Empathy(phrases.fresh(lead_ins.grave) or phrases.any(lead_ins.negative), polarity, doubt <= bearable)
    is_light = opportunity.gravity == "light" and not opportunity.is_delicate

    def neutral() -> str:
        return phrases.fresh(lead_ins.light_neutral * is_light) or phrases.any(lead_ins.neutral)

    if doubt > bearable:
        return Empathy(neutral(), polarity, False, "the polarity is in doubt")
    # Gladness at bad news wounds more than sympathy for good news does.
    if polarity == "positive" and doubt > bearable / 2:
        return Empathy(neutral(), polarity, False, "the polarity is in some doubt")
    may_be_grave = opportunity.hints_at_death or opportunity.is_delicate
    if polarity == "positive" and (opportunity.shadowed or may_be_grave or tells_of_death(text)):
        # The guard knows only of a death that is named, so it could pass a sentence that celebrates other grave news.
        reflect = tells_of_death(text) or not may_be_grave
        solemn = phrases.fresh(lead_ins.mixed if opportunity.gravity != "light" else ())
        caveat = "the answer also tells of a loss or a hardship"
        return Empathy(solemn or neutral(), polarity, reflect, caveat)
    warm = lead_ins.negative if polarity == "negative" else lead_ins.positive
    light = (lead_ins.light_negative if polarity == "negative" else lead_ins.light_positive) * (
        opportunity.gravity == "light"
    )
    return Empathy(
        phrases.fresh(light) or phrases.fresh(warm) or phrases.fresh(lead_ins.neutral) or phrases.any(warm),
        polarity,
        True,
    )
