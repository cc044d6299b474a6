"""Distractors: the same words, with the causes swapped for what GEE would write under an unlikely emotion."""

from collections.abc import Sequence

import torch

from dialogue.causes.gee import Gee, Reading
from dialogue.causes.ranking import Cause
from dialogue.text.lexicon import FEELING_WORDS, STOP_WORDS
from dialogue.text.words import inflections, normalise, words

TEMPERATURE = 2.0
LIKELIEST_TOKENS = 200


@torch.inference_mode()
def sample_distractors(
    gee: Gee, text: str, reading: Reading, causes: Sequence[Cause], count: int, seed: int
) -> list[str]:
    if not causes:
        return []
    generator = torch.Generator().manual_seed(seed)
    banned = STOP_WORDS | FEELING_WORDS | {form for word in words(text) for form in inflections(word)}
    ordered = sorted(causes, key=lambda cause: -cause.position)  # From the end, so that earlier spans stay put.
    states = reading.contrast_states[:, [cause.position for cause in ordered]]
    logits = gee.model.logits(states.flatten(0, 1)).unflatten(0, states.shape[:2])
    likeliest = logits.softmax(-1).mean(0).cpu().topk(LIKELIEST_TOKENS)
    distractors = [text] * count
    for cause, probabilities, tokens in zip(ordered, *likeliest, strict=True):
        pieces = gee.model.tokenizer.batch_decode(tokens[:, None])
        usable = [index for index, piece in enumerate(pieces) if _is_word(piece) and normalise(piece[1:]) not in banned]
        if not usable:
            continue
        weights = probabilities[usable] ** (1 / TEMPERATURE)
        span = reading.spans[cause.position]
        for row, drawn in enumerate(torch.multinomial(weights, count, len(usable) < count, generator=generator)):
            swap = pieces[usable[drawn]][1:]
            distractors[row] = distractors[row][: span.start] + swap + distractors[row][span.end :]
    return [distractor for distractor in distractors if distractor != text]


def _is_word(piece: str) -> bool:
    return piece.startswith(" ") and piece[1:].isalpha() and len(piece) > 3
