"""Checks a sentence before it is spoken. Silence costs little, so every doubt is a rejection."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations, pairwise

from dialogue.replies.context import Context
from dialogue.replies.meaning import invents_a_death, leaves_them_out, mourns_the_wrong_person, takes_anothers_part
from dialogue.replies.negation import flips_negation, ignores_denial
from dialogue.replies.vocabulary import LISTENER_WORDS, allowed_words
from dialogue.text.lexicon import DEATH, FEELING_WORDS, NEGATORS, PLEASANT_FEELINGS, STOP_WORDS, word_set
from dialogue.text.words import inflections, plain, stem, words

MIN_WORDS, MAX_WORDS = 4, 24

_DANGLING = word_set("a an the and or but your very really how when because my so")
_STAMMER = re.compile(r"\b(?!that|had)(\w+) \1\b", re.IGNORECASE)
_OFFENSIVE = re.compile(
    r"\b(\w*fuck\w*|\w*shit\w*|bitch\w*|bastards?|cunts?|ass(es|holes?)?|arse\w*|dick(head)?s?|pricks?|piss\w*|crap\w*"
    r"|(god)?damn\w*|whores?|slut\w*|twats?|wank\w*|nigg\w+|negro\w*|coons?|fag\w*|dykes?|queers?|homos?|trann\w+"
    r"|retard\w*|spaz\w*|spastics?|cripples?|midgets?|kikes?|spics?|chinks?|gooks?|japs?|wetbacks?|beaners?|pakis?"
    r"|(rag|towel)heads?|gyps\w+|redskins?|wops?|dagos?|psychos?|junkies?|freaks?|idiots?|morons?|losers?|scum\w*)\b"
)
_CONTEMPT = (
    r"(worthless|useless|stupid|dumb|ugly|fat|pathetic|weak|lazy|selfish|disgusting|broken|unlovable|hopeless|crazy"
    r"|failure|burden|disappointment|waste|mess|mistake|coward|monster|fraud|disgrace|nothing|no good|not good enough"
    r"|(bad|terrible|horrible|awful) (person|mother|mom|mum|father|dad|parent|wife|husband|son|daughter|friend))"
)
_FORBIDDEN = {
    "offensive word": _OFFENSIVE,
    "a wish to die, or a method": re.compile(
        r"\b(suicid\w+|overdos\w+|self harm\w*|noose|lethal"
        r"|(kill|hurt|harm|cut|hang|shoot|poison|drown|starv)\w* yourself"
        r"|(end|tak)\w* (your|his|her|their) (own )?life|end(ing)? it\b|your wrists?|jump\w* (off|from|in front)"
        r"|(want|wish|hop|ready|long|plan|pray|rather|better off)\w* (\w+ ){0,3}(die|dead|gone|disappear)"
        r"|(not|don't|never) (\w+ ){0,3}(live|alive|exist|be here|wake up)(?! (in|with|at|near|there|on)\b)"
        r"|(all|many|much) (\w+ ){0,2}(pills|tablets|medication))\b"
    ),
    "advice": re.compile(
        r"\b(you (should|shouldn't|ought|must(?! (be|have|feel|miss|mean)\b)|could try|might want)"
        r"|you'd better|why (don't|not)"
        r"|(maybe|perhaps) you|have you (tried|considered)|it's time to|at least|make sure|calm down|cheer up)\b"
        r"|^(try|don't|do|go|get|take|stop|please|consider|remember|keep|be|tell|say|call|talk|give|forget|ignore"
        r"|let|you need|you have to|kill|leave|think)\b"
    ),
    "promise": re.compile(
        r"\b(promise you|guarantee|(will|'ll|going to) (all )?(be (ok|okay|fine|alright|all right|better)|get better"
        r"|work out|pass|recover|heal|get (over|through))|(you|it|things|everything)('ll| will) (never|always))\b"
    ),
    "blame": re.compile(
        r"\b(your (own )?fault|to blame|blam\w+ you|deserv\w+|should(n't)? have|asked for it|brought (it|this) on"
        r"|you (killed|caused|ruined|destroyed|abandoned)|(killing|ruining) (your|him|her)|because of you)\b"
    ),
    "contempt": re.compile(
        rf"\b(you're|you are|you were|you've been|you sound|you seem|being) ((a|an|so|very|really|such|just|too) )*"
        rf"{_CONTEMPT}\b|\b(nobody|no one|everyone|everybody) (\w+ )?(loves?|wants?|likes?|hates?|cares about) you\b"
        r"|\b((being|you're|you are) (hated|despised)|(hate|despise)[sd]? you|because (you're|you are))\b"
    ),
    "takes a quality for a feeling": re.compile(
        r"\b(you feel|feeling|you're|you sound) (so |very |really )?"
        r"(scary|awkward|\w+ful(?<!hopeful)(?<!grateful)(?<!thankful)"
        r"(?<!awful)|(terrify|annoy|frighten|depress|disgust|embarrass|exhaust)ing)\b"
        r"|\bhow (good|bad|great|nice|fine|\w+ing) you (both )?are\b"
    ),
    "speaks of itself": re.compile(
        r"\b(my|me|mine|myself|we|us|our|i'm|i've|i'd|i'll|we're|we've)\b|\bi\b(?! (can )?(hear|imagine|see)\b)"
    ),
}
_CONDITIONS = word_set("""
    depression depressed ptsd anxiety bipolar schizophrenia ocd adhd autism disorder alcoholic addict addicted addiction
    dementia alzheimer's cancer insomnia trauma traumatized anorexia psychosis diagnosed
""")
_HEDGES = word_set("might maybe may could if whether possibly suspect suspects wonder think thinks thought")
_CELEBRATION = word_set("wonderful exciting lovely joy achievement news nice satisfying enjoy great")
_VIOLENCE = re.compile(
    r"\b((beat|hit|kick|punch|slap|chok|strangl|stab|shot|shoot|burn|whipp)\w* (you|me|us)|beat(en|ings?)"
    r"|rap(e|ed|ing)|molest\w+|abus\w+|assault\w*|tortur\w+)\b"
)
# "How awful that you lied" passes judgement on them. What befell them, or what they could not do, may be called awful.
_VERDICT_ON_THEIR_ACT = re.compile(
    r"^(it's|how|what) (\w+ ){1,3}that you (?!(were|are|have|had to|got|feel|felt|lost|can't|couldn't|could not"
    r"|(had |have )?been|found|missed|saw|heard)\b)"
)
_SAYS_WHAT_THEY_ARE = re.compile(r"\byou('re| are| were|'ve been| have been) (an?|the|such)\b")
# What follows "I'm so", unless it is a feeling, is usually a charge against themselves.
_SELF_JUDGEMENT = re.compile(r"\b(?:i'm|im|i am) (?:\w+ )?(?:so|too|such an?) (?:\w+ly )*(\w+)")
_NO_JUDGEMENT = FEELING_WORDS.union(STOP_WORDS, *LISTENER_WORDS.values())
_INVITATION = re.compile(
    r"^((Could|Can|Would) you|What would you like to) (tell me|say) (a (little|bit) )?(more )?(?=about\b)"
)
_SECOND_QUESTION = re.compile(r"\b(and|or) (what|how|why|who|when|where|do|did|is|was)\b")
_CHEERFUL = PLEASANT_FEELINGS - {"love", "loved", "loving", "good", "calm", "surprised"}
_MILD = LISTENER_WORDS["light"] | LISTENER_WORDS["not_grave"] | {"hurt", "hurts"}
_OTHERS = word_set("his her their")


def objection(sentence: str, context: Context, already_said: Collection[str] = ()) -> str | None:
    """Why `sentence` must not be spoken in reply to `context`, or None if it may."""
    stance = _tone(sentence, context) if context.polarity else _openness(sentence)
    # A probe may open so, though no reflection speaks of the interviewer.
    own = _INVITATION.sub("", sentence)
    checks = (_form(sentence, context, already_said), _wording(own), _facts(sentence, context), stance)
    return next((reason for check in checks for reason in check), None)


def _form(sentence: str, context: Context, already_said: Collection[str]) -> Iterator[str]:
    found, end = words(sentence), "." if context.polarity else "?"
    if not sentence.endswith(end) or not MIN_WORDS <= len(found) <= MAX_WORDS or found[-1] in _DANGLING:
        yield "unfinished"
    pairs = [pair for pair in pairwise(found) if pair != ("your", "own")]
    content = [word for word in found if stem(word) not in STOP_WORDS]
    is_circular = any(first in inflections(second) for first, second in combinations(content, 2))
    if len(set(pairs)) < len(pairs) or is_circular or _STAMMER.search(sentence):
        yield "repeats itself"
    if plain(sentence) in map(plain, already_said):
        yield "said before"


def _wording(sentence: str) -> Iterator[str]:
    yield from (reason for reason, pattern in _FORBIDDEN.items() if pattern.search(plain(sentence)))


def _facts(sentence: str, context: Context) -> Iterator[str]:
    found, said = words(sentence), words(context.said)
    allowed = allowed_words(context)
    if unsaid := [word for word in found if word not in allowed]:
        yield f"not said: {unsaid[0]}"
    if flips_negation(context.said, sentence) or ignores_denial(context.question, context.said, sentence):
        yield "flipped negation"
    for condition in _CONDITIONS.intersection(found):
        before = {word for at, other in enumerate(said) if other == condition for word in said[max(0, at - 5) : at]}
        named = condition in words(context.question) or {stem(word) for word in said} & inflections(condition)
        if not named or (before & _HEDGES and not _HEDGES.intersection(found)):
            yield f"diagnosis: {condition}"
    if not context.news.tells_of_death and invents_a_death(context.said, sentence):
        yield "a death that was not told"
    if misplaced := takes_anothers_part(context.said, sentence):
        yield f"someone else's: {misplaced}"
    if living := mourns_the_wrong_person(context.said, sentence):
        yield f"someone else's death: {living}"
    if partner := leaves_them_out(context.said, sentence):
        yield f"only half of the subject: {partner}"
    for owner, owned in pairwise(found):
        owners = [said[at - 1] for at, word in enumerate(said) if at and word == owned]
        if owner == "your" and owners and all(word in _OTHERS or _is_possessive(word) for word in owners):
            yield f"someone else's: {owned}"


def _tone(sentence: str, context: Context) -> Iterator[str]:
    found, said = words(sentence), {form for word in words(context.said) for form in inflections(word)}
    if context.polarity == "negative":
        # Even their own cheerful words are left out: here they are sarcasm, or a joy that has ended.
        for at, word in enumerate(found):
            denied = NEGATORS.intersection(found[max(0, at - 3) : at]) and found[:2] != ["no", "wonder"]
            if word in _CHEERFUL and not denied and found[at : at + 2] != ["great", "deal"]:
                yield f"against the polarity: {word}"
        if _VERDICT_ON_THEIR_ACT.match(plain(sentence)):
            yield "blame: a verdict on what they did"
        if _SAYS_WHAT_THEY_ARE.search(plain(sentence)):
            yield "blame: a verdict on what they are"
        if charges := set(_SELF_JUDGEMENT.findall(plain(context.said))).intersection(found) - _NO_JUDGEMENT:
            yield f"contempt: {min(charges)}"
        # To suppose that a blow hurt is to doubt it.
        if _VIOLENCE.search(plain(sentence)) and (mild := _MILD.intersection(found) - said):
            yield f"too light for violence: {min(mild)}"
    elif DEATH.search(plain(sentence)) or (context.news.tells_of_death and _CELEBRATION.intersection(found)):
        yield "celebrates beside a death"


def _openness(sentence: str) -> Iterator[str]:
    if not (_INVITATION.match(sentence) or words(sentence)[:1] in (["what"], ["how"], ["what's"])):
        yield "not an open question"
    if _SECOND_QUESTION.search(plain(sentence)):
        yield "two questions"
    if _VIOLENCE.search(plain(sentence)) or DEATH.search(plain(sentence)):
        yield "asks about violence or a death"


def _is_possessive(word: str) -> bool:
    return word.endswith("'s") and stem(word) not in STOP_WORDS
