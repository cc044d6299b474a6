"""Closed classes of English words that several parts of the dialogue need."""

import re


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLERS = word_set("uh um er erm uhm umm hmm mm")

NEGATORS = word_set("""
    not no never nobody nothing none neither nor nowhere without cannot hardly barely unable can't couldn't won't
    wouldn't don't doesn't didn't isn't aren't wasn't weren't haven't hasn't hadn't shouldn't ain't
    cant couldnt wont wouldnt dont doesnt didnt isnt arent wasnt werent havent hasnt hadnt
""")

STOP_WORDS = (
    FILLERS
    | NEGATORS
    | word_set("""
    a about actually after again ah all almost already also although always am an and another any anybody anymore
    anyone anything anyway are around as at basically be because been before being between bit both but by can could
    did do does doing dunno during each either else even ever every everything few for from get gets getting gonna got
    gotten guess had has have having he her here hers herself him himself his honestly how huh i if in into is it its
    itself just kind kinda know let like literally lot many may maybe me mean might mine more most much must my myself
    now of oh ok okay on once one only onto or other our ours ourselves own pretty probably quite rather really same
    she should since so some somebody someone something sort still stuff such than that the their theirs them then
    there these they thing things this those though through till to too until up upon us very wanna was we well were
    what when where whether which while who whom whose why will with would yeah yep yes yet you your yours yourself
""")
)

UNPLEASANT_FEELINGS = word_set("""
    afraid anger angry annoyed annoying anxious apprehensive ashamed awful bad bitter crushed depressed depressing
    desperate devastated devastating disappointed disappointing discouraged disgusted disgusting down drained dread
    dreading embarrassed embarrassing empty exhausted fear frightened frustrated frustrating furious guilt guilty
    gutted hate hated heartbroken helpless hopeless horrible horrified humiliated hurt irritated jealous envious lonely
    lousy mad miserable mortified nervous numb overwhelmed pissed sad sadness scared scary shame shocked stressed
    terrible terrified terrifying tired unhappy upset useless worried worry worthless
""")
PLEASANT_FEELINGS = word_set("""
    amazed amazing awesome blessed brilliant calm chuffed confident content delighted ecstatic elated enjoy enjoyed
    enjoying excited exciting fabulous fantastic glad good grateful great happier happiest happy hopeful impressed joy
    joyful love loved lovely loving lucky marvelous nice nostalgic overjoyed peachy perfect pleased pride proud prouder
    relief relieved sentimental stoked surprised terrific thankful thrilled wonderful
""")
FEELING_WORDS = UNPLEASANT_FEELINGS | PLEASANT_FEELINGS | word_set("feel feels felt feeling feelings")

TIME_WORDS = word_set("""
    afternoon ago day days evening finally last lately month months morning next night often recently sometimes soon
    time times today tomorrow tonight usually week weekend weeks year years yesterday
""")

# Matched against `plain` text.
DEATH = re.compile(
    r"\b(died?|dies|dying(?! (to|for)\b)|dead(?! (chuffed|tired|proud|pleased|end|easy|set|lift)\b)"
    r"|(?<!scared to )(?<!worried to )(?<!bored to )(?<!tickled to )death"
    r"|killed|murdered|drowned|funeral|buried|grave|ashes|widow\w*|orphan\w*|suicide"
    r"|miscarr\w+|stillb\w+|hospice|terminal|memorial|grie(f|ving|ve)|mourn\w*|no heartbeat|didn't make it|put to sleep"
    r"|eulogy|obituary|cremat\w+|coffin|casket|headstone|cemetery|inquest|born sleeping|no longer with us"
    r"|laid (\w+ ){1,2}to rest|(went|slipped away) (peacefully|in (his|her) sleep)|never woke up|didn't survive"
    r"|(dog|cat|horse|him|her) (was |be )?put down|before (he|she) passed"
    r"|pass(ed|ing) (away|on)|(he|she|mom|mum|mother|dad|father|wife|husband|son|daughter|brother|sister|grand\w+)"
    r" passed(?! (his|her|the|a|an|all|with|it|out|every|both)\b)|(his|her) passing|put (him|her|\w+ (dog|cat)) down"
    r"|late (wife|husband|mother|father|mom|mum|dad|son|daughter|partner)|(took|ended) (his|her|their) (own )?life"
    r"|los(t|ing) (him|her$|the baby|(my|our|a|both my) (\w+ )?(wife|husband|partner|mother|father|mom|mum|dad|son"
    r"|daughter|child|baby|brother|sister|parents?|friend|buddy|grand\w+|dog|cat)))\b"
)
