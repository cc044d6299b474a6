"""What a reply may be made of: the participant's own words, and a listener's, which name nobody and nothing."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from dialogue.replies.context import Context
from dialogue.text.lexicon import STOP_WORDS, word_set
from dialogue.text.words import WORD, inflections, normalise, stem, words

_LISTS = tomllib.loads(Path(__file__).with_name("listener_words.toml").read_text(encoding="utf-8"))
LISTENER_WORDS = {name: word_set(text) for name, text in _LISTS.items()}
BY_GRAVITY = {"light": ("light", "not_grave"), "serious": ("not_grave", "not_light"), "grave": ("not_light",)}
# A pronoun is allowed only when they used one of its forms.
PRONOUNS = (
    word_set("he he's he'd him his himself"),
    word_set("she she's she'd her hers herself"),
    word_set("they they're they've they'd them their themselves"),
)
FIRST_PERSON = word_set("me my mine myself we us our ours ourselves i'm i've i'd i'll we're we've we'd we'll am")


def allowed_words(context: Context) -> set[str]:
    """Lower-case words, and names as they were spelt."""
    source = f"{context.question} {context.said}"
    allowed = set[str]()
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
    lists = ["any", context.kind]
    if context.kind == "negative":
        lists += [*BY_GRAVITY[context.news.gravity], *["death"] * context.news.tells_of_death]
    return (allowed - FIRST_PERSON).union(*(LISTENER_WORDS[name] for name in lists))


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
