"""Finds the clause that carries the feeling, so that GEE does not pick its causes out of a ramble."""

import math
from pathlib import Path

import torch

from dialogue.models.adapters import merge_adapter
from dialogue.models.tagger import WordTagger, windows
from dialogue.text.clauses import CLAUSE_BREAK, PhraseClassifier
from dialogue.text.words import Span, normalise, spoken_words, word_spans

MIN_FOCUS_WORDS, MAX_FOCUS_WORDS = 2, 20
CANDIDATES = 4
CANDIDATE_MARGIN = 6.0
CARRIES_FEELING = 0.5
CLAUSE_WORDS = 3
LATER_CLAUSES = 3
WINDOW_WORDS = 220
POLARITY_CUES = {"negative": "sad", "positive": "happy"}


class FocusFinder:
    def __init__(self, base: Path, weights: Path | None, device: str) -> None:
        self.tagger = WordTagger(base, device)
        if weights:
            merge_adapter(self.tagger, weights)

    def find(self, question: str | None, text: str, polarity: str, judge: PhraseClassifier | None = None) -> Span:
        """The run of words that best explains a feeling of this polarity.

        In a story of hardship overcome the tagger is drawn to the hardship, so `judge` has a say among its choices.
        """
        candidates = self.candidates(question, text, polarity)
        if judge is None:
            return candidates[0][1]
        chances = [chance[polarity] for chance in judge([span.of(text) for _, span in candidates])]
        best = max(range(len(candidates)), key=lambda at: candidates[at][0] + math.log(chances[at]))
        return _one_clause(text, candidates[best][1], chances[best], polarity, judge)

    @torch.inference_mode()
    def candidates(self, question: str | None, text: str, polarity: str) -> list[tuple[float, Span]]:
        """A few scored spans that are mostly distinct, best first."""
        spans = word_spans(text)
        if not spans:
            return [(0.0, Span(0, len(text)))]
        words = [normalise(span.of(text)) for span in spans]
        scored = []
        for window in windows(len(words), WINDOW_WORDS, MAX_FOCUS_WORDS):
            starts, ends = self.tagger([focus_context(question, polarity)], [words[window]])[0].T.tolist()
            scored += [
                (starts[first] + ends[last], range(window.start + first, window.start + last + 1))
                for first in range(len(starts))
                for last in range(min(first + MIN_FOCUS_WORDS, len(ends)) - 1, min(first + MAX_FOCUS_WORDS, len(ends)))
                if last >= first
            ]
        scored.sort(key=lambda candidate: -candidate[0])
        kept: list[tuple[float, range]] = []
        for score, run in scored:
            if len(kept) == CANDIDATES or score < scored[0][0] - CANDIDATE_MARGIN:
                break
            if all(2 * len({*run} & {*other}) < len({*run} | {*other}) for _, other in kept):
                kept.append((score, run))
        return [(score, Span(spans[run[0]].start, spans[run[-1]].end)) for score, run in kept]


def _one_clause(text: str, focus: Span, chance: float, polarity: str, judge: PhraseClassifier) -> Span:
    """A small speaker can reflect one clause. Misfortune is told before its effects, and good news after its past."""
    lost_in_the_past = polarity == "positive" and chance < CARRIES_FEELING
    end = len(text) if lost_in_the_past else focus.end
    breaks = [match.span() for match in CLAUSE_BREAK.finditer(text, focus.start, end)]
    clauses = []
    for start, stop in zip([focus.start, *(to for _, to in breaks)], [*(at for at, _ in breaks), end], strict=True):
        spans = word_spans(text[start:stop])[:MAX_FOCUS_WORDS]
        if len(spans) >= (MIN_FOCUS_WORDS if lost_in_the_past else CLAUSE_WORDS):
            clauses.append(Span(start + spans[0].start, start + spans[-1].end))
    clauses = clauses[: 1 + LATER_CLAUSES]
    if len(clauses) < 2:
        return focus
    chances = [item[polarity] for item in judge([clause.of(text) for clause in clauses])]
    carrying = [clause for clause, item in zip(clauses, chances, strict=True) if item >= CARRIES_FEELING]
    return (carrying[0] if polarity == "negative" or lost_in_the_past else carrying[-1]) if carrying else focus


def focus_context(question: str | None, polarity: str) -> list[str]:
    return [*spoken_words(question or ""), POLARITY_CUES[polarity]]
