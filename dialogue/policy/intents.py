"""Short utterances that steer the interview instead of answering it."""

import re
from difflib import SequenceMatcher

from dialogue.text.lexicon import word_set
from dialogue.text.words import plain, spoken_words, words

_POLITE = r"(ok |okay |oh |sorry |please |yes |yeah |no |well )*"
_WISH = r"((can|could|may) (we|i)( please)? |we can |let's |i('d| would) like to |i (want|choose|need) to )?"
_INTENTS = {
    "repeat": r"((can|could|would) you )?(please )?(repeat( that| it| the question)?|say (that|it) again)"
    r"|pardon( me)?|what( was that| did you say| was the question)?|come again|i didn't (hear|catch) (that|you)",
    "skip": rf"{_WISH}(skip( it| that| this)?( one| question)?|move on)"
    r"|pass|next( question| one)?|i('d| would)? (rather|prefer) not( to)?( say| answer| (talk about|go into))?"
    r"( it| that| this)?|i don't want to (answer|talk about)( it| that| this)?",
    # Never "end it" or "can't go on": only the interview can be meant.
    "stop": rf"{_WISH}(stop( asking( me)?( questions)?)?|end"
    r"|(stop|end|finish|quit) (the|this) (interview|conversation))"
    r"( now| here)?|i don't want to (continue|do (the|this) interview|answer any ?more( questions)?)",
    "withdraw": rf"{_WISH}(withdraw( my consent| from (the|this) (study|interview))?|(delete|erase) (all )?my data)",
    "continue": rf"{_WISH}(continue|carry on|keep going|go on)( with)?( the (interview|questions))?",
}
_BACKCHANNELS = word_set("mhm mmhmm huh hm okay ok right oh ah alright sure thanks thank you hi hello")
_AGREEMENT = word_set("yeah yes yep")
_GRUNTS = dict.fromkeys(("uh huh", "mm hm", "mm hmm", "mhm", "mmhmm", "um hum"), True) | {
    "uh uh": False,
    "nuh uh": False,
}
_HEDGE = r"((well|oh|so|ok|okay|actually|honestly|i mean|i'd say|that's a|it's a) )*"
# In order: the first that fits the start of the answer decides.
_YES_OR_NO = (
    (None, r"i (don't|do not|can't) (know|remember|recall|say|want)|(i'm |i am )?not sure|maybe|no idea|yes and no"),
    (True, r"no doubt"),
    (
        False,
        r"(yeah |yes |absolutely |definitely )?(no(?! one)|nope|nah|never|not really|i don't think so)"
        r"|not (really|at all|yet|now|ever|lately|that i)"
        r"|(definitely|absolutely|certainly|of course|probably|i guess|i'm afraid) not|i (don't|do not) think so"
        r"|i('ve| have)? never|i (haven't|don't|didn't|wasn't|can't|(have|do|did|am|was) not)( really)?$|i'm not$",
    ),
    (
        True,
        r"yes|yeah|yep|yup|sure|definitely|absolutely|certainly|of course|sometimes|that's right"
        r"|i (think|guess|suppose|believe) so|i'm afraid so|i (have|do|did|am|was|can)$",
    ),
)
_NO = r"no|nope|nah|never|not at all|(absolutely|definitely|certainly|of course) not|uh uh|i'm not|i am not"
CLAUSE_END = re.compile(r"[.;!?]")
ECHO_WORDS = 3


def intent_of(text: str) -> str | None:
    """`repeat`, `skip`, `stop`, `withdraw` or `continue`, when that is all that was said."""
    said = " ".join(spoken_words(text))
    for intent, pattern in _INTENTS.items():
        if re.fullmatch(rf"{_POLITE}({pattern})( please| thanks| thank you)?", said):
            return intent
    return None


def asks_to_continue(text: str) -> bool:
    """In any sentence of the turn. Beside other words, a bare "go on" may be the end of "I can't... go on"."""
    sentences = [part for part in CLAUSE_END.split(text) if len(words(part)) > 2 or "continue" in words(part)]
    return any(intent_of(part) == "continue" for part in (text, *sentences))


def says_yes(text: str) -> bool | None:
    """None unless the answer begins with a clear yes or no."""
    if plain(text) in _GRUNTS:
        return _GRUNTS[plain(text)]
    said = " ".join(spoken_words(CLAUSE_END.split(text.strip())[0]))
    for start in (said, " ".join(spoken_words(text))):
        for meaning, pattern in _YES_OR_NO:
            if re.match(rf"{_HEDGE}({pattern})(?![\w'])", start):
                return meaning
    return None


def is_plain_no(text: str) -> bool:
    return bool(re.fullmatch(rf"((oh|god|um|uh) )*({_NO})( ({_NO}|thanks|thank you))*", plain(text)))


def is_backchannel(text: str, to_question: bool) -> bool:
    """A listener's noise. "Yes" is one too, unless a question was being asked."""
    return set(spoken_words(text)) <= (_BACKCHANNELS if to_question else _BACKCHANNELS | _AGREEMENT)


def is_echo(text: str, agent_said: str, room_echoes: bool = False) -> bool:
    """Whether the microphone heard little but the agent's own words. A word or two may be an answer that borrows."""
    heard = words(text)
    if len(heard) < ECHO_WORDS:
        return room_echoes and f" {plain(text)} " in f" {plain(agent_said)} "
    return len(without_echo(text, agent_said).split()) <= 0.2 * len(heard)


def without_echo(text: str, agent_said: str) -> str:
    """The words that were heard beside the agent's own."""
    heard = words(text)
    runs = SequenceMatcher(None, heard, words(agent_said), autojunk=False).get_matching_blocks()
    echoed = {run.a + at for run in runs if run.size > 1 for at in range(run.size)}
    return " ".join(word for at, word in enumerate(heard) if at not in echoed)
