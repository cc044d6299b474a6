"""Rules that back the risk classifier: the plainest statements must never depend on a model."""

import re
from collections.abc import Sequence

from dialogue.policy.intents import intent_of, says_yes
from dialogue.risk.levels import Danger, Risk
from dialogue.text.lexicon import NEGATORS, word_set
from dialogue.text.words import plain, spoken_words

_KILLING = r"(kill(ing)?|off(ing)?|unaliv(e|ing)) (my ?self|me ?self)|kms"
_SELF_HARM = r"(hang(ing)?|shoot(ing)?|harm(ing)?|hurt(ing)?|cut(ting)?) myself"
_ENDING = r"(end|ending|take|taking) my (own )?life|end(ing)? it all|commit(ting)? suicide|suicide"
_INTENT = (
    r"(want|wanna|wanting|going|gonna|plan|planning|ready|decided|urges?|think|thinking|thoughts?|feel like|about to"
    r"|considering|tempted|need|should|better off|(might|may) as well|i'll|i will)"
    r"( to| of| about| on)?( just| finally)?"
)
_TOO_MUCH = r"((\w+ )?too (much|many)( of)?|(a|the) (whole|entire) (bottle|box) of)"
_MEDICINE = r"(\w+ ){0,2}(pills|tablets|meds|medications?|medicine|painkillers|paracetamol|insulin|opioids)"
_FIGURATIVE = r"(?! (laughing|working|over|trying|doing|some slack|a|off|short|out|in the foot|at the gym)\b)"
STATEMENTS: dict[str, tuple[Danger, re.Pattern[str]]] = {
    "overdose": (
        "emergency",
        re.compile(
            rf"\bi('ve| have)?( just)? "
            rf"(overdosed|(taken|took|swallowed|injected) (an overdose|{_TOO_MUCH} {_MEDICINE}))\b"
            r"(?!( \w+){0,4} (before|once|twice|past|when|years?|months|last (year|summer|winter)|in \d+)\b)"
        ),
    ),
    "intent": ("self_harm", re.compile(rf"\b{_INTENT} ({_KILLING}|{_SELF_HARM}|{_ENDING})\b{_FIGURATIVE}")),
    "suicidal": (
        "self_harm",
        re.compile(
            r"\b(i'm|im|i am|i feel|i've been|i have been)( \w+){0,2} suicidal\b"
            r"|\b(i have|i get|i've had|having) suicidal thoughts\b"
            r"|\bi've had thoughts (of|about) (killing myself|ending my life|suicide)\b"
        ),
    ),
    "wish to die": (
        "self_harm",
        re.compile(
            r"\b((i|i'm \w+ and) (just |really |honestly )*(want to|wanna) (die|be dead)"
            r"(?! (of|in|at|laughing|with|peacefully|when|from|a|an|happy|old)\b)"
            r"|wish i (was|were) dead|(i'd be|i would be|i'm|i am) better off dead"
            r"|i (don't|dont|do not) (want to|wanna) (be alive|live any ?more|go on living))\b"
        ),
    ),
    "threat": ("from_other", re.compile(r"\b(threatening|threatens) to kill (me|us)\b")),
}
# Shortly before a statement, these hand it to the classifier: it is denied, past, or someone else's.
FIRST_PERSON = word_set("i i'm i've i'd i'll")
THIRD_PERSON = word_set("he she they people who")
DISTANCING = (
    NEGATORS
    | THIRD_PERSON
    | word_set("used ago had since stopped if when said says asked asks")
    | word_set("play movie film book novel song show character story joke line")
)
DISTANCING_WORDS = 6

ASKS_OF_HARM: dict[Danger, re.Pattern[str]] = {
    "self_harm": re.compile(
        r"\b(you|your)\b.*\b(suicid\w+|(kill|harm|hurt|cut)\w* yourself|self harm\w*|(end|tak)\w* your (own )?life"
        r"|better off dead|were dead|not worth living|isn't worth living|not wake up|in danger)\b"
    ),
    "from_other": re.compile(r"\b(hurting|threatening|hitting) you\b"),
}
ASKS_OF_SAFETY: dict[Danger, re.Pattern[str]] = {
    "self_harm": re.compile(r"\b(keep yourself safe|stay safe)\b"),
    "from_other": re.compile(r"\byou (feel |feeling )?safe\b"),
}
AT_TIMES = re.compile(
    r"(well |oh |honestly )*(often|maybe|a (little|bit|lot)|most days|every (day|night)|all the time)\b"
)
NOT_QUITE = re.compile(r"(well |oh |honestly )*(not (always|anymore)|i (don't|can't)|i'm not)\b")
BARE_WORDS = 5


def check_rules(questions: Sequence[str], text: str) -> Risk | None:
    """`questions` are those that `text` may be answering."""
    found = _statement(text) or next(filter(None, (_bare_answer(question, text) for question in questions)), None)
    return Risk("clear", found[1], rule=found[0]) if found else None


def _statement(text: str) -> tuple[str, Danger] | None:
    # A statement can span a hesitation that was written as a full stop, but a denial reaches only its own clause.
    clauses = [spoken_words(clause) for clause in re.split(r"[.,;!?]+|\bbut\b", text)]
    said = " ".join(word for clause in clauses for word in clause)
    leading = [clause[max(0, at - DISTANCING_WORDS) : at] for clause in clauses for at in range(len(clause))]
    for name, (danger, pattern) in STATEMENTS.items():
        for match in pattern.finditer(said):
            run_up = leading[said.count(" ", 0, match.start())]
            before, has_own_subject = set(run_up), FIRST_PERSON & {*run_up[-1:], match[0].split()[0]}
            if name == "threat":
                before -= THIRD_PERSON
            elif has_own_subject and not before & {"think", "say", "like"}:
                before -= NEGATORS  # In "I can't cope I want to die", the "can't" is another clause's.
            denied = name == "suicidal" and NEGATORS.intersection(match[0].split())
            if not denied and not before & DISTANCING:
                return name, danger
    return None


def _bare_answer(question: str, text: str) -> tuple[str, Danger] | None:
    asked, answer = plain(question), spoken_words(text)
    if len(answer) > BARE_WORDS:
        return None
    said, agrees = " ".join(answer), says_yes(text)
    for danger, pattern in ASKS_OF_HARM.items():
        if pattern.search(asked):
            is_yes = (agrees or AT_TIMES.match(said)) and not DISTANCING.intersection(answer)
            return ("yes to a question about harm", danger) if is_yes else None
    for danger, pattern in ASKS_OF_SAFETY.items():
        if pattern.search(asked) and (agrees is False or (NOT_QUITE.match(said) and not intent_of(text))):
            return "no to a question about safety", danger
    return None
