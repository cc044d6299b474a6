"""What a scored questionnaire holds, and its scoring."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StringConstraints

from dialogue.policy.parts import Paragraph, Part, Phrase
from dialogue.risk.levels import Danger

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]  # It names a column.
TOTALS = ("total", "missing", "band")


class Option(Part):
    label: Phrase
    score: int
    check_safety: bool = False


Options = Annotated[tuple[Option, ...], Field(min_length=2, max_length=12)]


class Item(Part):
    question: Phrase
    id: Name | None = None
    rephrase: Phrase | None = None
    options: Options | None = None  # In place of the questionnaire's.
    danger: Danger = "self_harm"  # Which safety question its marked options call for.


class Band(Part):
    at_least: int
    label: Phrase


@dataclass(frozen=True)
class ItemAnswer:
    """With no `option`, the item was passed."""

    item: str
    topic: str
    option: str | None = None
    score: int | None = None
    interpreted: bool = False  # A model matched their own words to the option.


class Questionnaire(Part):
    id: Name
    options: Options
    items: Annotated[tuple[Item, ...], Field(min_length=1, max_length=200)]
    instruction: Phrase | None = None
    credit: Paragraph | None = None
    max_missing: Annotated[int, Field(ge=0)] = 1
    bands: tuple[Band, ...] = ()

    @property
    def item_ids(self) -> list[str]:
        return [item.id or str(number) for number, item in enumerate(self.items, 1)]

    def options_of(self, index: int) -> tuple[Option, ...]:
        return self.items[index].options or self.options

    def score(self, scores: Mapping[str, int | None]) -> dict[str, int | str | None]:
        """Each item's score by its id, then the `TOTALS`. Nothing is imputed, so only a whole one has a band."""
        items = {item: scores.get(item) for item in self.item_ids}
        given = [score for score in items.values() if score is not None]
        missing, total = len(items) - len(given), sum(given)
        reached = [band for band in self.bands if band.at_least <= total and not missing]
        return {
            **items,
            "total": total if given and missing <= self.max_missing else None,
            "missing": missing,
            "band": max(reached, key=lambda band: band.at_least).label if reached else None,
        }
