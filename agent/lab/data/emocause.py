"""Reads EmoCause (Kim et al., 2021), and scores rankings as its authors do."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dialogue.causes.emotions import EMOTIONS
from dialogue.text.words import spoken_words

HALVES = ("tune", "report")


class LabelledSituation(NamedTuple):
    text: str
    emotion: str
    causes: list[str]

    @property
    def half(self) -> str:
        """By content, so that a situation that occurs twice is never in both."""
        return HALVES[zlib.crc32(self.text.encode(errors="replace")) % 2]


def read_emocause(path: Path) -> list[LabelledSituation]:
    """Those with words and at least one cause."""
    try:
        situations = [
            LabelledSituation(row["original_situation"], row["emotion"].strip("_"), [*map(str.strip, row["labels"])])
            for row in json.loads(path.read_bytes())
        ]
        situations = [item._replace(causes=[*filter(None, item.causes)]) for item in situations]
        usable = [item for item in situations if item.causes and spoken_words(item.text)]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not EmoCause's list of original_situation, emotion and labels") from error
    if unknown := {item.emotion for item in usable} - set(EMOTIONS):
        raise ValueError(f"{path} has the emotion {min(unknown)}, which is not one of EmpatheticDialogues' 32")
    return usable


def recall(ranked: Sequence[str], gold: Sequence[str], k: int) -> float:
    """Case-sensitive. A prediction counts if it starts or ends with a gold word."""
    hits = sum(word.startswith(tuple(gold)) or word.endswith(tuple(gold)) for word in ranked[:k])
    return min(hits, len(gold)) / len(gold)
