"""Writes a few candidate sentences, each steered by RSA and kept to the allowed words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import torch
from torch import Tensor

from dialogue.decoding.interface import Writer
from dialogue.replies.context import Context
from dialogue.replies.prompts import Prompter
from dialogue.replies.rsa import pragmatic_step
from dialogue.replies.variety import Avoided
from dialogue.replies.vocabulary import TokenTree, allowed_words
from dialogue.text.words import words

MAX_TOKENS = 30
# RSA chooses among the tokens that S0 finds this likely, as a share of its best. Beyond them it garbles.
PLAUSIBLE_SHARE = 0.2
SURE_LISTENER = 0.98  # From here on RSA changes next to nothing, so the distractors are read no further.


@dataclass(frozen=True)
class Steering:
    alpha: float
    beta: float


@dataclass
class Draft:
    text: str = ""
    tokens: list[int] = field(default_factory=list)
    log_probabilities: list[float] = field(default_factory=list)  # S0's, before any word is ruled out.
    states: list[Tensor] = field(default_factory=list)  # The speaker's inner state after each token.
    listener: Tensor = field(default_factory=lambda: torch.zeros(1))  # log L0 of each context, the true one first.

    @property
    def confidence(self) -> float:
        """The geometric mean of S0's probabilities for its tokens."""
        return math.exp(sum(self.log_probabilities) / max(len(self.tokens), 1))


class Speaker:
    def __init__(self, model: Writer, prompter: Prompter, tuned: bool) -> None:
        self.model, self.prompter, self.tuned = model, prompter, tuned
        self._spell = lru_cache(maxsize=20_000)(lambda word: self.model.encode(" " + word))
        # After a word, as SentencePiece would put a space before a mark that stands alone.
        self._marks = {mark: model.encode("a" + mark)[-1] for mark in ",.?"}

    @torch.inference_mode()
    def write(
        self,
        context: Context,
        distractors: Sequence[Context],
        steering: Steering,
        count: int = 1,
        avoided: Avoided | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> list[Draft]:
        """One for each of the `count` likeliest openings, then greedy. Without distractors this is S0."""
        openings, within = self._trees(context, avoided or Avoided())
        end, width = self._marks["?" if context.kind == "probe" else "."], 1 + len(distractors)
        reader = self.model.reader([self.prompter(self.model, item) for item in (context, *distractors)])
        drafts = [Draft(listener=torch.full((width,), -math.log(width))) for _ in range(count)]
        # Each unfinished draft, with its place among the allowed words and its rows in the reader.
        going = [(draft, openings, range(width)) for draft in drafts]
        while going and not cancelled():
            stepped = []
            for rank, (draft, node, rows) in enumerate(going):
                choices = dict(node.children)
                if node.ends_word:
                    choices = within.children | choices
                    if draft.tokens[-1] != self._marks[","]:
                        choices = {self._marks[","]: TokenTree(ends_word=True), end: TokenTree()} | choices
                place = (0, 1) if draft.tokens else (rank, count)
                _extend(draft, reader.logits[rows.start : rows.stop], list(choices), steering, *place)
                stepped.append((draft, choices[draft.tokens[-1]], rows[: len(draft.listener)]))
            reader.read(
                [row for _, _, rows in stepped for row in rows],
                [draft.tokens[-1] for draft, _, rows in stepped for _ in rows],
            )
            going, first = [], 0
            for draft, node, rows in stepped:
                draft.states.append(reader.states[first])
                if (node.children or node.ends_word) and len(draft.tokens) < MAX_TOKENS:
                    going.append((draft, node, range(first, first + len(rows))))
                first += len(rows)
        for draft in drafts:
            draft.text = self.model.tokenizer.decode(draft.tokens).strip()
        return drafts

    @torch.inference_mode()
    def retrace(self, context: Context, sentence: str) -> Draft:
        """The draft that writing `sentence` would have left, for the critic to learn from."""
        prompt, tokens = self.prompter(self.model, context), self.model.encode(" " + sentence)
        reader = self.model.reader([prompt + tokens[:length] for length in range(len(tokens) + 1)])
        likelihoods = reader.logits.log_softmax(1)[range(len(tokens)), tokens]
        return Draft(sentence, tokens, likelihoods.tolist(), list(reader.states[1:]))

    def _trees(self, context: Context, avoided: Avoided) -> tuple[TokenTree, TokenTree]:
        openings, within = TokenTree(), TokenTree()
        for word in sorted(allowed_words(context) - avoided.words.difference(words(context.said))):
            within.add(self._spell("I" if word == "i" else word))
            if word.lower() not in avoided.openings:
                openings.add(self._spell(word[0].upper() + word[1:]))
        return openings, within


def _extend(draft: Draft, logits: Tensor, allowed: list[int], steering: Steering, rank: int, choosing: int) -> None:
    """By the token that S1 puts at `rank`, of at least `choosing`."""
    speaker = logits[:, allowed].log_softmax(1)
    pragmatic, listener = pragmatic_step(speaker, draft.listener, steering.alpha, steering.beta)
    least = min(speaker[0].max() + math.log(PLAUSIBLE_SHARE), speaker[0].topk(choosing).values[-1])
    chosen = int(pragmatic.masked_fill(speaker[0] < least, -math.inf).topk(rank + 1).indices[rank])
    is_sure = listener[0, chosen] >= math.log(SURE_LISTENER)
    draft.listener = listener[: 1 if is_sure else None, chosen]
    draft.tokens.append(allowed[chosen])
    draft.log_probabilities.append(float(logits[0, allowed[chosen]] - logits[0].logsumexp(0)))
