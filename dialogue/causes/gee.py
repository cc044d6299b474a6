"""GEE (Kim et al., 2021): the emotion of a text, and how strongly each word points to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dialogue.causes.emotions import BY_POLARITY, EMOTIONS, emotion_prompt
from dialogue.causes.shortlist import EmotionShortlist
from dialogue.decoding.interface import Continuation, Scorer
from dialogue.text.words import Span, word_spans

CONTRAST_EMOTIONS = 3
LOGIT_ROWS = 64
SHORTLIST_WEIGHT = 0.5  # Of its evidence, beside GEE's own.
WINDOW_WORDS = 30  # About the length of the situations that it was trained on.


@dataclass(frozen=True)
class Reading:
    """What GEE makes of one text."""

    emotions: dict[str, float]  # Posterior over the emotions scored, likeliest first.
    spans: list[Span]
    cause_scores: list[float]  # Equation 2, a word each.
    log_likelihoods: list[float]  # A word each, under the likeliest emotion.
    contrast_states: Tensor  # [least likely emotions, words, width]: what would have come in each word's place.

    @property
    def emotion(self) -> str:
        return next(iter(self.emotions))


def cause_scores(word_log_likelihoods: Tensor) -> Tensor:
    """Equation 2. Rows are emotions, likeliest first; it sets the first against the last two."""
    return word_log_likelihoods[[0, -2, -1]].softmax(0)[0]


def shortlist_path(weights: Path) -> Path:
    return weights.with_name(f"{weights.stem}-shortlist.safetensors")


class Gee:
    def __init__(self, model: Scorer, weights: Path) -> None:
        self.model = model
        self._shortlist = EmotionShortlist(shortlist_path(weights))

    @torch.inference_mode()
    def read(self, text: str, candidates: int, polarity: str | None = None) -> Reading:
        """Score the `candidates` likeliest emotions (of `polarity`, if given) and the three least likely."""
        spans = word_spans(text)
        if not spans:
            raise ValueError("there are no words to find a cause in")
        evidence = self._shortlist.evidence(text)
        ranked = list(evidence)
        allowed = BY_POLARITY[polarity] if polarity else EMOTIONS
        contrast = [emotion for emotion in ranked if not polarity or emotion not in allowed][-CONTRAST_EMOTIONS:]
        scored = [emotion for emotion in ranked if emotion in allowed and emotion not in contrast][:candidates]
        scored += contrast

        parts = [self._score(text, spans[at : at + WINDOW_WORDS], scored) for at in range(0, len(spans), WINDOW_WORDS)]
        by_word, states = (torch.cat(columns, 1) for columns in zip(*parts, strict=True))
        # Equation 1, with the shortlist as its prior.
        totals = by_word.sum(1) + SHORTLIST_WEIGHT * torch.tensor([evidence[emotion] for emotion in scored])
        order = sorted(range(len(scored)), key=lambda row: (scored[row] not in allowed, -float(totals[row])))
        eligible = [row for row in order if scored[row] in allowed]
        posterior = totals[eligible].softmax(0).tolist()
        return Reading(
            {scored[row]: probability for row, probability in zip(eligible, posterior, strict=True)},
            spans,
            cause_scores(by_word[order]).tolist(),
            by_word[order[0]].tolist(),
            states[order[-CONTRAST_EMOTIONS:]],
        )

    @torch.inference_mode()
    def score_tokens(self, tokens: list[int], emotions: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Each token's log-likelihood under each emotion [emotions, tokens], and the states that predict them."""
        rows = [Continuation(self.model.encode(emotion_prompt(emotion)), tokens) for emotion in emotions]
        states = self.model.target_states(rows)
        targets = torch.tensor(tokens * len(rows), device=states.device)
        # In parts, as the logits of all rows at once would take hundreds of megabytes.
        parts = zip(states.split(LOGIT_ROWS), targets.split(LOGIT_ROWS), strict=True)
        losses = [cross_entropy(self.model.logits(part), wanted, reduction="none") for part, wanted in parts]
        return -torch.cat(losses).view(len(rows), -1).cpu(), states.view(len(rows), len(tokens), -1)

    def _score(self, text: str, spans: list[Span], emotions: list[str]) -> tuple[Tensor, Tensor]:
        """Each word's log-likelihood [emotions, words], and the state that predicts its first token."""
        tokens: list[int] = []
        ranges = []
        for previous, span in zip([None, *spans], spans, strict=False):
            gap = text[previous.end : span.start].strip()[:1] if previous else ""
            tokens += self.model.encode(gap) if gap in (",", ".", "!", "?") else []
            word = self.model.encode(" " + span.of(text)[:30])
            ranges.append(slice(len(tokens), len(tokens) + len(word)))
            tokens += word
        by_token, states = self.score_tokens(tokens, emotions)
        by_word = torch.stack([by_token[:, word].sum(1) for word in ranges], 1)
        return by_word, states[:, [word.start for word in ranges]]
