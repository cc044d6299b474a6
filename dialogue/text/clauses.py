"""Clauses, and the detector's reading of them."""

import re
from collections.abc import Callable, Mapping, Sequence

CLAUSE_BREAK = re.compile(r"[.!?]+\s|\b(?:and|but|so)\b(?= (?:i|we|he|she|it|its|they|now|then|my)\b)", re.IGNORECASE)

# Gives each phrase, read alone, its probabilities of negative, positive and none.
PhraseClassifier = Callable[[Sequence[str]], Sequence[Mapping[str, float]]]
