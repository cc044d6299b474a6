"""The places in a Switchboard call at which a speaker stopped, or hesitated and went on."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from dialogue.text.lexicon import FILLERS
from dialogue.text.words import spoken_words, words

Kind = Literal["turn_end", "between_sentences", "hesitation", "mid_sentence"]
ANSWER_WEIGHT = 3
# Backchannels, noises and false starts take no turn.
_NO_TURN = frozenset({"b", "bh", "bk", "x", "%", "t1"})


class Pause(NamedTuple):
    kind: Kind
    said: list[str]  # The utterance up to it, without fillers.
    closed: bool = False  # The transcriber ended a sentence there.


def answer_pauses(text: str, rng: random.Random) -> Iterator[Pause]:
    """For training. Interview answers end on a relative or an illness far more often than phone calls do."""
    for sentence in re.split(r"(?<=[.!?]) ", text) if text.endswith((".", "!", "?")) else ():
        if said := spoken_words(sentence):
            yield from [Pause("turn_end", said, True)] * ANSWER_WEIGHT
            yield from (
                Pause("mid_sentence", said[:cut]) for cut in rng.sample(range(1, len(said)), min(len(said) - 1, 2))
            )


def find_pauses(lines: Sequence[tuple[str, str, str]], rng: random.Random) -> Iterator[Pause]:
    """`lines` are (speaker, text, dialogue act). A `mid_sentence` is a place chosen at random, for training."""
    spoken = [(speaker, text.strip()) for speaker, text, act in lines if act not in _NO_TURN and spoken_words(text)]
    for (speaker, text), (next_speaker, _) in pairwise(spoken):
        said = spoken_words(text)
        yield Pause(
            "between_sentences" if speaker == next_speaker else "turn_end", said, text.endswith((".", "?", "!"))
        )
        if len(said) > 1:
            yield Pause("mid_sentence", said[: rng.randrange(1, len(said))])
        parts = [found for part in text.split(",") if (found := words(part))]
        for at in range(1, len(parts)):
            before = [word for part in parts[:at] for word in part if word not in FILLERS]
            restarts = parts[at][0] in parts[at - 1][-2:]
            if before and len(before) < len(said) and (parts[at][0] in FILLERS or restarts):
                yield Pause("hesitation", before)
