"""Writes one reflective sentence, steered by RSA and kept to the allowed words."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from transformers import DynamicCache

from dialogue.language_model import LanguageModel
from dialogue.replies.context import Context
from dialogue.replies.rsa import pragmatic_step
from dialogue.replies.vocabulary import TokenTree, allowed_words
from dialogue.words import words

MAX_TOKENS = 30
# With these the small model splices two clauses, or two tenses, into something that was not said.
GARBLING_WORDS = {"and", "but", "would"}
# Common in questions and in reflections, but each claims something about their news.
ONLY_IF_SAID = {"again", "still", "mind", "lately", "recently", "today", "new", "week"}


@dataclass(frozen=True)
class Steering:
    alpha: float
    beta: float


@dataclass(frozen=True)
class Draft:
    text: str
    confidence: float  # The geometric mean of S0's probabilities for its tokens.


class Speaker:
    def __init__(self, base: Path, weights: Path, device: str) -> None:
        self.model = LanguageModel(base, weights, device)
        self._spell = lru_cache(maxsize=20_000)(lambda word: self.model.encode(" " + word))
        (self._comma,), (self._stop,) = self.model.encode(","), self.model.encode(".")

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
        reader = _Reader(self.model, [self.model.encode(item.prompt()) for item in contexts])
        prior = torch.full((len(contexts),), -math.log(len(contexts)), device=self.model.device)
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
        for word in sorted(allowed_words(context) - GARBLING_WORDS - (ONLY_IF_SAID - set(words(context.said)))):
            within.add(self._spell("I" if word == "i" else word))
            if word.lower() not in stale_openings:
                openings.add(self._spell(word[0].upper() + word[1:]))
        return openings, within


class _Reader:
    """Feeds the same reply to several prompts at once, and keeps their caches."""

    def __init__(self, model: LanguageModel, prompts: list[list[int]]) -> None:
        self._network = model.network
        self._cache: Any = DynamicCache(config=model.network.config)
        # The prompts differ only from the first cause word on, so what comes before is read once.
        shared = 0
        while shared < min(map(len, prompts)) - 1 and len({prompt[shared] for prompt in prompts}) == 1:
            shared += 1
        self._mask = torch.ones(1, shared, dtype=torch.long, device=model.device)
        if shared:
            self._run(torch.tensor([prompts[0][:shared]], device=model.device))
            self._cache.batch_repeat_interleave(len(prompts))
        width = max(map(len, prompts)) - shared
        rests = [prompt[shared:] for prompt in prompts]
        present = torch.tensor([[0] * (width - len(rest)) + [1] * len(rest) for rest in rests], device=model.device)
        self._mask = torch.cat([self._mask.expand(len(prompts), -1), present], 1)
        self._run(torch.tensor([[0] * (width - len(rest)) + rest for rest in rests], device=model.device))

    def log_probabilities(self, candidates: list[int]) -> torch.Tensor:
        """Each row normalised over `candidates`, the only part of the output layer that is computed."""
        logits: torch.Tensor = self._states @ self._network.lm_head.weight[candidates].T
        return logits.log_softmax(-1)

    def read(self, token: int) -> None:
        self._mask = torch.cat([self._mask, torch.ones_like(self._mask[:, :1])], 1)
        self._run(torch.full_like(self._mask[:, :1], token))

    def _run(self, tokens: torch.Tensor) -> None:
        positions = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        output = self._network.base_model(
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=positions,
            cache=self._cache,
            use_cache=True,
        )
        self._states = output.last_hidden_state[:, -1]
