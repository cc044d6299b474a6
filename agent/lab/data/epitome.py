"""Reads EPITOME (Sharma et al., 2020): replies to people in distress, rated 0, 1 or 2."""

import csv
from collections.abc import Sequence
from pathlib import Path

from agent.lab.training.classifier import Labelled

FILES = {"exploration": "explorations-reddit.csv", "interpretation": "interpretations-reddit.csv"}
LEVELS = 3
POST_WORDS = 20  # The rating is of the reply, which gets the rest of the classifier's window.


def as_pair(post: str, reply: str) -> tuple[str, str]:
    return " ".join(post.split()[:POST_WORDS]), reply


def read_epitome(path: Path) -> list[Labelled]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            return [
                Labelled(as_pair(row["seeker_post"], row["response_post"]), "012".index(row["level"]))
                for row in csv.DictReader(file)
            ]
        except (KeyError, ValueError, TypeError, csv.Error) as error:
            raise ValueError(f"{path} lacks EPITOME's seeker_post, response_post and a level of 0, 1 or 2") from error


def balanced(examples: Sequence[Labelled]) -> list[Labelled]:
    """Ratings above 0 are repeated where they are rare, or a short training learns to answer 0 to everything."""
    above = [item for item in examples if item.label]
    repeats = (len(examples) - len(above)) // max(2 * len(above), 1)
    return [*examples, *above * repeats]
