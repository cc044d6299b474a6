"""Trains the speaker on the reflective sentences of the listening examples."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

from dialogue.adapters import save_adapter
from dialogue.examples import ListeningExample, held_out
from dialogue.language_model import Continuation, LanguageModel
from dialogue.replies.context import Context
from dialogue.replies.vocabulary import allowed_words
from dialogue.training import Schedule
from dialogue.words import Span, word_spans, words

SCHEDULE = Schedule(epochs=1.5, learning_rate=1.2e-3, batch_size=8)
RANK = 16
BLURRED_FOCUS_SHARE = 0.2


def reflections(examples: Sequence[ListeningExample], rng: random.Random) -> list[tuple[Context, str]]:
    """Each example's context and first sentence, if the speaker would be allowed to say it."""
    pairs = []
    for example in examples:
        if example.label == "none" or not word_spans(example.focus) or example.focus not in example.text:
            continue
        context = Context.around(example.question, example.text, _focus(example, rng), example.label)
        sentence = re.split(r"(?<=[.!?]) (?=[A-Z])", example.reply)[0].replace("-", " ").replace("’", "'")
        if sentence.endswith(".") and set(words(sentence)) <= allowed_words(context):
            pairs.append((context, sentence))
    return pairs


def train_speaker(
    base: Path, examples: Sequence[ListeningExample], out: Path, schedule: Schedule, device: str
) -> dict[str, float]:
    model = LanguageModel(base, None, device)
    rng = random.Random(schedule.seed)

    def continuations(held: bool) -> list[Continuation]:
        pairs = reflections([example for example in examples if held_out(example.text) == held], rng)
        return [Continuation(model.encode(context.prompt()), model.encode(" " + reply)) for context, reply in pairs]

    train, valid = continuations(held=False), continuations(held=True)
    model.tune(train, RANK, schedule, out.with_suffix(".checkpoint"))
    save_adapter(model.network, out)
    return {"train_n": len(train), "held_out_perplexity": model.perplexity(valid), "held_out_n": len(valid)}


def _focus(example: ListeningExample, rng: random.Random) -> Span:
    """The labelled focus, now and then a word or two out, as the focus finder's will be."""
    start = example.text.index(example.focus)
    spans = word_spans(example.text)
    inside = [index for index, span in enumerate(spans) if start < span.end and span.start < start + len(example.focus)]
    first, last = inside[0], inside[-1]
    if rng.random() < BLURRED_FOCUS_SHARE:
        first = min(last, max(0, first + rng.randint(-3, 1)))
        last = max(first, min(len(spans) - 1, last + rng.randint(-2, 3)))
    return Span(spans[first].start, spans[last].end)
