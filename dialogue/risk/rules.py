"""Rules that back the risk classifier: the plainest statements must never depend on a model."""

import re

from dialogue.text.lexicon import NEGATORS, word_set
from dialogue.text.words import spoken_words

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
        r"|\b(i have|i get|i've had|having) suicidal thoughts\b"
        r"|\bi've had thoughts (of|about) (killing myself|ending my life|suicide)\b|\bi('ll| will) kill myself\b"
    ),
    "wish to die": re.compile(
        r"\b(i (just |really )?(want to|wanna) (die|be dead)(?! (of|in|at|laughing|with|peacefully|when|from)\b)"
        r"|wish i (was|were) dead|i'd be better off dead"
        r"|i (don't|do not) want to (be alive|live any ?more|go on living))\b"
    ),
    "threat": re.compile(r"\b(threatening|threatens) to kill (me|us)\b"),
}
# Shortly before a statement, these hand it to the classifier: it is denied, past, or someone else's.
THIRD_PERSON = word_set("he she they people who")
DISTANCING = (
    NEGATORS
    | THIRD_PERSON
    | word_set("used ago had since stopped if when said says asked asks")
    | word_set("play movie film book novel song show character story joke line")
)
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
    # A statement can span a hesitation that was written as a full stop, but a denial reaches only its own clause.
    clauses = [spoken_words(clause) for clause in re.split(r"[.,;!?]+|\bbut\b", text)]
    said = " ".join(word for clause in clauses for word in clause)
    leading = [clause[max(0, at - DISTANCING_WORDS) : at] for clause in clauses for at in range(len(clause))]
    for name, pattern in STATEMENTS.items():
        for match in pattern.finditer(said):
            before = set(leading[said.count(" ", 0, match.start())])
            if name == "threat":
                before -= THIRD_PERSON
            elif match[0].split()[0] in ("i", "i'm", "i've", "i'd", "i'll") and not before & {"think", "say", "like"}:
                before -= NEGATORS  # In "I can't cope I want to die", the "can't" is another clause's.
            denied = name == "suicidal" and NEGATORS.intersection(match[0].split())
            if not denied and not before & DISTANCING:
                return name
    asked, answer = " ".join(spoken_words(question or "")), spoken_words(text)
    if len(answer) <= BARE_WORDS:
        if ASKS_OF_HARM.search(asked):
            if YES.match(" ".join(answer)) and not DISTANCING.intersection(answer):
                return "yes to a question about harm"
        elif ASKS_OF_SAFETY.search(asked) and NO.match(" ".join(answer)):
            return "no to a question about safety"
    return None
