"""Says how long to wait at a pause. It is linear, so that it adds nothing to the reply gap."""

import math
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from lemminflect import getAllLemmas
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file

from dialogue.endings.cues import Pause, cues
from dialogue.policy.intents import intent_of, says_yes
from dialogue.text.lexicon import FILLERS, PLEASANT_FEELINGS, STOP_WORDS, UNPLEASANT_FEELINGS
from dialogue.text.words import spoken_words, words

FORMAT_VERSION = 1
BUCKETS = 2**17
SHIPPED = Path(__file__).parent / "weights/endings.safetensors"
BARE_ANSWER_WORDS, OPTION_WORDS = 3, 8
# Many a finished sentence could have gone on, so the model's doubt counts only above the first of these.
DOUBT_BEGINS, DOUBT_IS_FULL = 0.78, 0.93
UNPUNCTUATED = 0.25
# A recogniser writes a filler, or a word that was broken off, as a stray small letter.
_TRAILS_OFF = re.compile(r"(\.\.\.|…|[,;:—-]| [b-z]\.?)$")
_QUOTES = " \"'”’"
_FEELINGS = PLEASANT_FEELINGS | UNPLEASANT_FEELINGS


def features(said: Sequence[str]) -> list[int]:
    """The last three words and their word classes, alone and together, hashed."""
    a, b, c = ["", "", "", *said][-3:]
    kind_a, kind_b, kind_c = map(_word_class, (a, b, c))
    parts = [
        (),
        (c,),
        (b, c),
        (a, b, c),
        (kind_c,),
        (kind_b, kind_c),
        (kind_a, kind_b, kind_c),
        (b, kind_c),
        (kind_b, c),
    ]
    return [
        zlib.crc32(f"{slot} {' '.join(part)}".encode(errors="replace")) % BUCKETS for slot, part in enumerate(parts)
    ]


def is_complete_in_itself(pause: Pause) -> bool:
    """A request, or a bare yes or no."""
    is_bare = len(words(pause.text)) <= BARE_ANSWER_WORDS and not pause.in_answer_s
    return bool(intent_of(pause.text)) or (is_bare and says_yes(pause.text) is not None)


class EndingJudge:
    """`endings` reads the last words. `timing` is learnt from timed interviews, which not every user has."""

    def __init__(self, weights: Path) -> None:
        try:
            with safe_open(weights, "np") as file:
                version, self._weights = int(file.metadata()["format"]), file.get_tensor("endings").astype(np.float32)
                timing = file.get_tensor("timing") if "timing" in file.keys() else None  # noqa: SIM118
        except (SafetensorError, KeyError, TypeError) as error:
            raise ValueError(f"{weights} is not a weights file written by `harken train endings`") from error
        if version > FORMAT_VERSION:
            raise ValueError(f"{weights} was written by a newer Harken; upgrade to use it")
        self.timing = load_file(SHIPPED)["timing"] if timing is None else timing
        features(["ready"])  # The word classes load on first use.

    def patience(self, pause: Pause) -> float:
        """How much of the longest wait this pause deserves, from 0 to 1."""
        text = pause.text.rstrip(_QUOTES)
        if not words(text) or (is_complete_in_itself(pause) and not _trails_off(text)):
            return 0.0
        if pause.is_to_be_short and len(words(text)) <= OPTION_WORDS:
            return self.unfinished(text)
        learnt = 1 / (1 + math.exp(-float(self.timing @ [1.0, *self.cues(pause)])))
        return max(learnt, self.unfinished(text))

    def cues(self, pause: Pause) -> list[float]:
        return cues(pause, self._logit(spoken_words(pause.text)))

    def from_words(self, said: Sequence[str]) -> float:
        """0 for words that can end a turn, up to 1 for words that cannot."""
        chance = 1 / (1 + math.exp(-self._logit(said)))
        return min(1.0, max(0.0, (chance - DOUBT_BEGINS) / (DOUBT_IS_FULL - DOUBT_BEGINS)))

    def unfinished(self, text: str) -> float:
        """As `from_words`, for a recogniser's text. It puts full stops anywhere, so only their absence tells."""
        text = text.rstrip(_QUOTES)
        if not words(text):
            return 0.0
        if _trails_off(text):
            return 1.0
        # On the phone "I was shocked" mostly goes on. In an interview it is the answer, and silence after it is cold.
        if words(text)[-1] in _FEELINGS and text.endswith((".", "!")):
            return 0.0
        return max(self.from_words(spoken_words(text)), 0.0 if text.endswith((".", "!", "?")) else UNPUNCTUATED)

    def _logit(self, said: Sequence[str]) -> float:
        return float(self._weights[features(said)].sum())


def _trails_off(text: str) -> bool:
    return words(text)[-1] in FILLERS or bool(_TRAILS_OFF.search(text))


def _word_class(word: str) -> str:
    if not word or word in STOP_WORDS:
        return word
    return "+".join(sorted(getAllLemmas(word))) + next(
        (end for end in ("ing", "ed", "'s", "s") if word.endswith(end)), ""
    )
