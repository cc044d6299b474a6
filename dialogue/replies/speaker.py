"""Writes one reflective sentence, steered by RSA and kept to the allowed words."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch

from dialogue.decoding.interface import Writer
from dialogue.replies.context import Context
from dialogue.replies.prompts import Prompter
from dialogue.replies.rsa import pragmatic_step
from dialogue.replies.vocabulary import TokenTree, speakable_words

MAX_TOKENS = 30


@dataclass(frozen=True)
class Steering:
    alpha: float
    beta: float


@dataclass(frozen=True)
class Draft:
    text: str
    confidence: float  # The geometric mean of S0's probabilities for its tokens.


class Speaker:
    def __init__(self, model: Writer, prompter: Prompter, tuned: bool) -> None:
        self.model = model
        self.tuned = tuned
        self._prompter = prompter
        self._spell = lru_cache(maxsize=20_000)(lambda word: self.model.encode(" " + word))
        # After a word, as SentencePiece would put a space before a mark that stands alone.
        self._comma, self._stop = model.encode("a,")[-1], model.encode("a.")[-1]

    @torch.inference_mode()
    def reflect(
        self,
        context: Context,
        distractors: Sequence[Context],
        steering: Steering,
        stale_openings: Collection[str] = (),
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Draft:
        """Greedy decoding. Without distractors this is the base speaker, S0."""
        openings, within = self._trees(context, stale_openings)
        contexts = [context, *distractors]
        reader = self.model.reader([self._prompter(self.model, item) for item in contexts])
        prior = torch.full((len(contexts),), -math.log(len(contexts)))
        node, tokens, log_likelihood = openings, list[int](), 0.0
        while len(tokens) < MAX_TOKENS and not cancelled():
            choices = dict(node.children)
            if node.ends_word:
                choices = within.children | choices
                if tokens[-1] != self._comma:
                    choices = {self._comma: TokenTree(ends_word=True), self._stop: TokenTree()} | choices
            candidates = list(choices)
            speaker = reader.log_probabilities(candidates)
            pragmatic, listener = pragmatic_step(speaker, prior, steering.alpha, steering.beta)
            chosen = int(pragmatic.argmax())
            prior, log_likelihood = listener[:, chosen], log_likelihood + float(speaker[0, chosen])
            tokens.append(candidates[chosen])
            node = choices[tokens[-1]]
            if not node.children and not node.ends_word:
                break
            reader.read(tokens[-1])
        return Draft(self.model.tokenizer.decode(tokens).strip(), math.exp(log_likelihood / max(len(tokens), 1)))

    def _trees(self, context: Context, stale_openings: Collection[str]) -> tuple[TokenTree, TokenTree]:
        openings, within = TokenTree(), TokenTree()
        for word in sorted(speakable_words(context)):
            within.add(self._spell("I" if word == "i" else word))
            if word.lower() not in stale_openings:
                openings.add(self._spell(word[0].upper() + word[1:]))
        return openings, within
