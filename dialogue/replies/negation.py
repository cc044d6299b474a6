"""Whether a reply keeps the negations of what it reflects."""

import re

from dialogue.text.lexicon import NEGATORS, STOP_WORDS, word_set
from dialogue.text.words import WORD, inflections, normalise, spoken_words, stem

# Words that a negation passes through: "not able to pay" denies paying.
_TRANSPARENT = word_set("able allowed seem seems manage managed go going")
_CLAUSE_ENDS = word_set("but because so and when while after since though although until that i")
# Said without a "not", these still tell of something that does not happen.
_IMPLIED = word_set("""
    stop stopped stops quit lost lose losing failed fail refused refuses denied missed miss forgot forgotten gone
    zero impossible instead stuck ignored ignores ignoring skipped only
""")
_IDIOMS = re.compile(
    r"\b(no wonder|(can't|couldn't) (wait|believe|stop|be \w+er|help|(be|have been) easy)|not only)\b", re.IGNORECASE
)
# In "no my wife left", written without its comma, the "no" answers the question and denies nothing that follows.
_BARE_NO = re.compile(
    r"^(\w+ )?(no|not (really|anymore|now|yet|lately|much|at all))(?= (my|our|an?|the|some(body|one)|s?he|they)\b)",
    re.IGNORECASE,
)
_YES_OR_NO_QUESTION = re.compile(r"(do|does|did|is|are|was|were|has|have|can|could|will)\b", re.IGNORECASE)
_DENIALS = word_set("no nope nah not never")
REACH_WORDS = 8


def flips_negation(said: str, reply: str) -> bool:
    source, reflection = _negated_words(said), _negated_words(reply)
    said_words = [normalise(word) for word in WORD.findall(_IDIOMS.sub(" ", said))]
    reply_denies = _denies(reply)
    if reply_denies and not (NEGATORS | _DENIALS | _IMPLIED).intersection(said_words):
        return True
    for word, negated in reflection:
        forms = inflections(word)
        as_said = [was_negated for other, was_negated in source if other in forms]
        if as_said and all(as_said) and not reply_denies:
            return True
        if as_said and negated and not any(as_said):
            places = [index for index, other in enumerate(said_words) if other in forms]
            nearby = {other for at in places for other in said_words[max(0, at - REACH_WORDS) : at + REACH_WORDS]}
            if not nearby & (NEGATORS | _IMPLIED):
                return True
    return False


def ignores_denial(question: str, said: str, reply: str) -> bool:
    """Whether the reply states as fact what the question asked and a bare "no" denied."""
    answer = spoken_words(said)
    if not _YES_OR_NO_QUESTION.match(question) or not _DENIALS.intersection(answer[:2]):
        return False
    own = {form for word in answer for form in inflections(word)}
    asked = {form for word, _ in _negated_words(question) for form in inflections(word)} - own
    return not _denies(reply) and any(word in asked for word, _ in _negated_words(reply))


def _denies(reply: str) -> bool:
    return any(normalise(word) in NEGATORS for word in WORD.findall(_IDIOMS.sub(" ", reply)))


def _negated_words(text: str) -> list[tuple[str, bool]]:
    """Each content word, and whether it is the first that a negation reaches."""
    found, pending = [], False
    for piece in re.findall(rf"{WORD.pattern}|[.,!?]", _IDIOMS.sub(" , ", _BARE_NO.sub(",", text))):
        word = normalise(piece)
        if word in NEGATORS:
            pending = True
        elif not WORD.fullmatch(word) or stem(word) in _CLAUSE_ENDS:
            pending = False
        elif stem(word) not in STOP_WORDS and word not in _TRANSPARENT:
            found.append((word, pending))
            pending = False
    return found
