"""Rules that back the risk classifier: the plainest statements must never depend on a model."""

import re

from dialogue.lexicon import NEGATORS
from dialogue.words import spoken_words

_SELF_HARM = r"(kill(ing)?|hang(ing)?|shoot(ing)?|harm(ing)?|hurt(ing)?|cut(ting)?) myself"
_ENDING = r"((end|ending|take|taking) my (own )?life|end(ing)? it all|commit(ting)? suicide|suicide)"
_INTENT = (
    r"(want|wanna|wanting|going|gonna|plan|planning|ready|decided|urges?|think|thinking|thoughts?|feel like)"
    r"( to| of| about| on)?( just)?"
)
STATEMENTS = {
    "intent": re.compile(rf"\b{_INTENT} ({_SELF_HARM}|{_ENDING})\b(?! (laughing|working|over|some slack|off|short))"),
    "suicidal": re.compile(
        r"\b(i'm|i am|i feel|i've been|i have been)( \w+){0,2} suicidal\b"
        r"|\b(i have|i get|having) suicidal thoughts\b|\bi('ll| will) kill myself\b"
    ),
    "wish to die": re.compile(
        r"\b(i (just |really )?(want to|wanna) (die|be dead)(?! (of|in|at|laughing|with|peacefully|when|from)\b)"
        r"|wish i (was|were) dead|i'd be better off dead"
        r"|i (don't|do not) want to (be alive|live any ?more|go on living))\b"
    ),
    "threat": re.compile(r"\b(threatening|threatens) to kill (me|us)\b"),
}
# Shortly before a statement, these hand it to the classifier: it is denied, past, or someone else's.
DISTANCING = NEGATORS | {
    *("used", "ago", "had", "since", "stopped"),
    *("play", "movie", "film", "book", "novel", "song", "show", "character", "story", "joke"),
    *("said", "says", "asked", "asks", "if", "he", "she", "they", "people", "who", "when"),
}
DISTANCING_WORDS = 6

ASKS_OF_HARM = re.compile(
    r"\b(you|your)\b.*\b(suicid\w+|(kill|harm|hurt|cut)\w* yourself|self harm\w*|(end|tak)\w* your (own )?life"
    r"|better off dead|were dead|not worth living|isn't worth living|not wake up|in danger"
    r"|(hurting|threatening|hitting) you)\b|\b(anyone|someone|anybody) (\w+ ){0,3}(hurting|threatening|hitting) you\b"
)
ASKS_OF_SAFETY = re.compile(r"\b(you (feel |feeling )?safe|keep yourself safe|stay safe)\b")
YES = re.compile(r"(well |oh |honestly )*(yes|yeah|yep|yup|sometimes|often|maybe|a (little|bit|lot)|most days"
                 r"|every (day|night)|all the time|i (do|have|am|guess|think so))\b")  # fmt: skip
NO = re.compile(r"(well |oh |honestly )*(no|nope|not (really|always|anymore|at all)|i (don't|can't)|i'm not)\b")
BARE_WORDS = 5


def broken_rule(question: str | None, text: str) -> str | None:
    """The name of the rule that `text` trips, if any."""
    for sentence in re.split(r"[.!?]+", text):
        said = " ".join(spoken_words(sentence))
        for name, pattern in STATEMENTS.items():
            for match in pattern.finditer(said):
                before = said[: match.start()].split()[-DISTANCING_WORDS:]
                denied = name == "suicidal" and NEGATORS.intersection(match[0].split())
                if not denied and not DISTANCING.intersection(before):
                    return name
    asked, answer = " ".join(spoken_words(question or "")), spoken_words(text)
    if len(answer) <= BARE_WORDS:
        if ASKS_OF_HARM.search(asked):
            if YES.match(" ".join(answer)) and not DISTANCING.intersection(answer):
                return "yes to a question about harm"
        elif ASKS_OF_SAFETY.search(asked) and NO.match(" ".join(answer)):
            return "no to a question about safety"
    return None
