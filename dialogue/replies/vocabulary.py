"""What a reply may be made of: the participant's own words, and a listener's, which name nobody and nothing."""

from dataclasses import dataclass, field

from dialogue.replies.context import Context
from dialogue.text.lexicon import DEATH, STOP_WORDS, word_set
from dialogue.text.words import WORD, inflections, normalise, plain, stem, words

LISTENER_WORDS = word_set("""
    a able about after again all an and any anymore are aren't as at back be because become becoming been before being
    big but by can can't change come coming could couldn't deal did didn't do does doesn't doing don't even feel
    feeling feels felt finding for from get getting go going great had happened happening has hasn't have haven't
    having hear hearing how huge i imagine in is isn't it it's just knowing learning leave leaves left like long
    longer lot made makes many matters more much must no not now of on out over real really say see seeing seem seems
    since so something sound sounds stayed still such than that that's the there thing things this those through time
    to told up very was wasn't way were weren't what when while with without won't wonder would you you'd you're
    you've your yours yourself
""")
WORDS_BY_POLARITY = {
    "negative": word_set("""
        bear blow carry carrying dealing deeply difficult disappointing discouraging draining exhausting face
        facing frightening frustrating hard heavy hurt hurtful hurts live living lonely painful shock strain stressful
        take tiring unsettling upsetting wearing weigh weighing weighs worrying
    """),
    "positive": word_set("""
        achievement comfort enjoy enormous exciting good joy lovely mean meaningful means meant moment news nice
        pleased proud relief relieved satisfying special step welcome wonderful
    """),
}
WORDS_FOR_A_DEATH = word_set("losing loss")
# A pronoun is allowed only when they used one of its forms.
PRONOUNS = (
    word_set("he he's he'd him his himself"),
    word_set("she she's she'd her hers herself"),
    word_set("they they're they've they'd them their themselves"),
)
FIRST_PERSON = word_set("me my mine myself we us our ours ourselves i'm i've i'd i'll we're we've we'd we'll am")
# With these a small model splices two clauses, or two tenses, into something that was not said.
GARBLING_WORDS = word_set("and but would")
# Common in questions and in reflections, but each claims something about their news.
ONLY_IF_SAID = word_set("again still mind lately recently today new week")
# A small model cannot tell a nuisance from a trauma, so it may not be the first to call something a nuisance.
MILD_WORDS = word_set("frustrating disappointing discouraging tiring annoying")


def allowed_words(context: Context) -> set[str]:
    """Lower-case words, and names as they were spelt."""
    source = f"{context.question} {context.said}"
    allowed = set(LISTENER_WORDS | WORDS_BY_POLARITY[context.polarity])
    for spelt in WORD.findall(source):
        word = normalise(spelt)
        allowed |= inflections(word)
        if word not in STOP_WORDS and stem(word) not in STOP_WORDS:
            allowed |= {spelt, f"{stem(word)}'s"}
            if word.endswith("s") and word[:-1] in inflections(word):
                allowed.add(f"{word[:-1]}'s")  # Transcripts often lack apostrophes.
    for forms in PRONOUNS:
        if forms.intersection(words(source)):
            allowed |= forms
    if DEATH.search(plain(context.said)):
        allowed |= WORDS_FOR_A_DEATH
    return allowed - FIRST_PERSON


def speakable_words(context: Context) -> set[str]:
    """The allowed words that the speaker is offered."""
    said = set(words(context.said))
    belittling = {word for word in MILD_WORDS if not inflections(word) & said}
    return allowed_words(context) - GARBLING_WORDS - (ONLY_IF_SAID - said) - belittling


@dataclass
class TokenTree:
    """The allowed words, token by token. A mask on single tokens would let their pieces spell other words."""

    children: dict[int, "TokenTree"] = field(default_factory=dict)
    ends_word: bool = False

    def add(self, tokens: list[int]) -> None:
        node = self
        for token in tokens:
            node = node.children.setdefault(token, TokenTree())
        node.ends_word = True
