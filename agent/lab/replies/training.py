"""Trains the speaker on the reflective sentences of the listening examples."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agent.lab.data.examples import ListeningExample, held_out
from agent.lab.training.adapters import save_adapter
from agent.lab.training.language_model import perplexity, tune_language_model
from agent.lab.training.loop import Schedule
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.interface import Continuation
from dialogue.replies.context import Context
from dialogue.replies.vocabulary import speakable_words
from dialogue.text.words import Span, word_spans, words

SCHEDULE = Schedule(epochs=1, learning_rate=8e-4, batch_size=10)
RANK = 16
FROZEN_LAYERS = 10
BLURRED_FOCUS_SHARE = 0.2
EMOTION_SCHEDULE = Schedule(epochs=1, learning_rate=2e-4, batch_size=12)
EMOTION_EXAMPLES = 200


def reflections(examples: Sequence[ListeningExample], rng: random.Random) -> list[tuple[Context, str]]:
    """Each example's context and first sentence, if the speaker would be allowed to say it."""
    pairs = []
    for example in examples:
        if example.label == "none" or not word_spans(example.focus) or example.focus not in example.text:
            continue
        context = Context.around(example.question, example.text, _focus(example, rng), example.label)
        sentence = re.split(r"(?<=[.!?]) (?=[A-Z])", example.reply)[0].replace("-", " ").replace("’", "'")
        if sentence.endswith(".") and set(words(sentence)) <= speakable_words(context):
            pairs.append((context, sentence))
    return pairs


def train_speaker(
    base: Path,
    examples: Sequence[ListeningExample],
    out: Path,
    schedule: Schedule,
    device: str,
    start: Path | None = None,
) -> dict[str, float]:
    model = CausalModel(base, [], device)
    rng = random.Random(schedule.seed)

    def continuations(held: bool) -> list[Continuation]:
        pairs = reflections([example for example in examples if held_out(example.text) == held], rng)
        return [_continuation(model, context, reply) for context, reply in pairs]

    train, valid = continuations(held=False), continuations(held=True)
    tune_language_model(model, train, RANK, schedule, out.with_suffix(".checkpoint"), FROZEN_LAYERS, start)
    save_adapter(model.network, out)
    return {"train_n": len(train), "held_out_perplexity": perplexity(model, valid), "held_out_n": len(valid)}


def train_emotion_speaker(
    model: CausalModel, examples: Sequence[ListeningExample], emotion_of: Callable[[Context], str], out: Path
) -> None:
    """S0+Emotion, a baseline: a second adapter that goes on from the tuned `model` with the emotion in its prompt."""
    rng = random.Random(EMOTION_SCHEDULE.seed)
    pairs = reflections([example for example in examples if not held_out(example.text)], rng)
    train = [
        _continuation(model, replace(context, emotion=emotion_of(context)), reply)
        for context, reply in rng.sample(pairs, min(len(pairs), EMOTION_EXAMPLES))
    ]
    tune_language_model(model, train, RANK, EMOTION_SCHEDULE, out.with_suffix(".checkpoint"), FROZEN_LAYERS)
    save_adapter(model.network, out)


def _continuation(model: CausalModel, context: Context, reply: str) -> Continuation:
    return Continuation(model.encode(context.prompt()), model.encode(" " + reply))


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
