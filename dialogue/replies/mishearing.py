"""Spots a word that the recogniser probably got wrong, so that it is not said back."""

import math

from wordfreq import zipf_frequency

from dialogue.causes.gee import Reading
from dialogue.causes.ranking import is_candidate
from dialogue.text.words import normalise, words

RAREST_ZIPF = 2.0
OUT_OF_PLACE = -2.8  # In nats. About half of the words below it are sound, and silence costs little.


def echoes_mishearing(sentence: str, focus: str, reading: Reading) -> str | None:
    """A word of `sentence` that GEE found far less likely in its place in `focus` than in English at large."""
    echoed = set(filter(is_candidate, words(sentence)))
    for span, in_place in list(zip(reading.spans, reading.log_likelihoods, strict=True))[1:]:
        word = normalise(span.of(focus))
        at_large = (max(zipf_frequency(word, "en"), RAREST_ZIPF) - 9) * math.log(10)
        if word in echoed and in_place - at_large < OUT_OF_PLACE:
            return word
    return None
