"""Ways in which a sentence made of their own words can still say something else."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from dialogue.replies.vocabulary import PRONOUNS
from dialogue.text.lexicon import DEATH, STOP_WORDS, word_set
from dialogue.text.words import inflections, plain, stem, words

SUBJECT_REACH_WORDS, OBJECT_REACH_WORDS = 5, 6

_SELF = word_set("i we me us im ive")
_OTHER = word_set("he she hes shes")
_RELATIVES = word_set("""
    mother mom mum mommy father dad daddy parents wife husband partner girlfriend boyfriend son daughter boy girl child
    kid kids children baby brother sister friend buddy uncle aunt cousin nephew niece grandmother grandfather grandma
    grandpa grandson granddaughter youngest oldest eldest neighbor neighbour dog cat
""")
_THIRD_PERSON = _OTHER | word_set("him her his they them both it")
_NEW_SUBJECT = word_set("and but so when while because")
_LOSS = re.compile(r"\b(los(e|es|t|ing|s)|gone)\b")


def takes_anothers_part(said: str, sentence: str) -> str | None:
    """The verb, if "Being sentenced ..." answers "he was sentenced": with no subject, it is about the participant."""
    reply, source = words(sentence), words(said)
    people = _RELATIVES.union(*PRONOUNS[:2])
    opening = reply[next((at for at, word in enumerate(reply) if word.endswith("ing")), len(reply)) :]
    verb = next((word for word in opening if word not in STOP_WORDS), None)
    if verb is None or any(stem(word) in people for word in reply) or (verb == "losing" and DEATH.search(plain(said))):
        return None
    for at in (at for at, word in enumerate(source) if word in inflections(verb)):
        clause = [stem(word) for word in source[max(0, at - SUBJECT_REACH_WORDS) : at]]
        subject = next((word for word in reversed(clause) if word in _SELF | _OTHER | _RELATIVES), None)
        done_to_them = _SELF.intersection(source[at + 1 : at + 3]) or "my" in source[at + 1 : at + 3]
        is_verb = opening[0] == verb or opening[0] in ("being", "getting")
        if subject and subject not in _SELF and is_verb and not done_to_them:
            return verb
    return None


def mourns_the_wrong_person(said: str, sentence: str) -> str | None:
    """The person, if the reply has them lost or dead when the answer only mentions them beside another's death."""
    if not (DEATH.search(plain(said)) and any(_bereavements(plain(sentence)))):
        return None
    lost = set[str]()
    for before, after in _bereavements(plain(said)):
        near = after[:OBJECT_REACH_WORDS]
        if objects := _people_in(takewhile(lambda word: word not in _NEW_SUBJECT, near)):
            lost |= objects
        elif named := [at for at, word in enumerate(before) if _people_in([word])]:
            between = before[named[-1] + 1 :]
            # After "my aunt came round and I ...", only a pronoun can lead back to the aunt.
            if not {"i", "we"}.intersection(between) or _THIRD_PERSON.intersection([*between, *near]):
                lost |= _people_in(before[max(0, named[-1] - 3) :])
    mourned = set[str]().union(
        *(_people_in([*before[-2:], *after[:3]]) for before, after in _bereavements(plain(sentence)))
    )
    return min(mourned & _people_in(words(said)) - lost, default=None)


def invents_a_death(said: str, sentence: str) -> bool:
    """For an answer that tells of none."""
    lost = (after for _, after in _bereavements(plain(sentence)) if after[0] != "gone")
    mourns = any(_people_in(after[:4]) or after[1:2] in (["him"], ["her"]) for after in lost)
    return mourns and not any(_bereavements(plain(said)))


def _bereavements(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words before each mention of a death or a loss, and those from it on."""
    for match in chain(DEATH.finditer(text), _LOSS.finditer(text)):
        yield text[: match.start()].split(), text[match.start() :].split()


def _people_in(found: Iterable[str]) -> set[str]:
    return {stem(word) for word in found} & _RELATIVES


def leaves_them_out(said: str, sentence: str) -> str | None:
    """The partner, if "your wife argues" answers "my wife and I argue": what they share becomes one person's doing."""
    for partner in re.findall(r"\bmy (\w+) and i\b", plain(said)):
        if partner in _RELATIVES and re.search(rf"\b(when|that|after|like) your {partner} ", plain(sentence)):
            return str(partner)
    return None
