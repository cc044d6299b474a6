"""Trains the speaker on reflections and probes that were written for real answers."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agent.lab.data.labelled import LabelledAnswer, is_among
from agent.lab.training.adapters import save_adapter
from agent.lab.training.language_model import Example, perplexity, tune_language_model
from agent.lab.training.loop import Schedule
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.interface import Continuation
from dialogue.replies.context import Context
from dialogue.replies.prompts import Prompter, chat_prompt
from dialogue.text.words import Span, plain, word_spans

SCHEDULE = Schedule(epochs=1, learning_rate=6e-4, batch_size=6)
RANK = 8
FROZEN_LAYERS = 12
UNPUNCTUATED_SHARE = 0.25
PROBED_SHARE = 0.6  # Of the answers that also have reflections. Probes are learnt sooner.
HELD_OUT_SHARE = 0.02
EMOTION_SCHEDULE = Schedule(epochs=1, learning_rate=2e-4, batch_size=6)
EMOTION_EXAMPLES = 200


def sentences(answer: LabelledAnswer) -> list[tuple[Context, str]]:
    """Each sentence that was written for the answer, with what the speaker reads to write it."""
    text = plain(answer.text) if is_among(answer.text[1:], UNPUNCTUATED_SHARE) else answer.text
    spans = word_spans(text)
    inside = [spans[at] for at in answer.focus] or spans[-1:]
    focus = Span(inside[0].start, inside[-1].end)
    probes = answer.probes if not answer.reflections or is_among(answer.text[2:], PROBED_SHARE) else ()
    return [
        (Context.around(answer.question, text, focus, kind), sentence)
        for kind, written in ((answer.label, answer.reflections), ("probe", probes))
        for sentence in written
    ]


def train_speaker(
    model: CausalModel, answers: Sequence[LabelledAnswer], out: Path, schedule: Schedule, start: Path | None = None
) -> dict[str, float]:
    def examples(held: bool) -> list[Example]:
        chosen = [sentences(answer) for answer in written if is_among(answer.text, HELD_OUT_SHARE) == held]
        return [[_continuation(model, chat_prompt, *pair) for pair in pairs] for pairs in chosen if pairs]

    written = [answer for answer in answers if answer.reflections or answer.probes]
    train, valid = examples(held=False), examples(held=True)
    tune_language_model(model, train, RANK, schedule, out.with_suffix(".checkpoint"), FROZEN_LAYERS, start)
    save_adapter(model.network, out, prompt="chat")
    return {"train_n": len(train), "held_out_perplexity": perplexity(model, valid), "held_out_n": len(valid)}


def train_emotion_speaker(
    model: CausalModel,
    prompter: Prompter,
    answers: Sequence[LabelledAnswer],
    emotion_of: Callable[[Context], str],
    out: Path,
) -> None:
    """S0+Emotion, a baseline: a second adapter that goes on from the tuned `model` with the emotion in its prompt."""
    pairs = [pair for answer in answers for pair in sentences(answer)[:1] if pair[0].kind != "probe"]
    train = [
        [_continuation(model, prompter, replace(context, emotion=emotion_of(context)), reply)]
        for context, reply in random.Random(EMOTION_SCHEDULE.seed).sample(pairs, min(len(pairs), EMOTION_EXAMPLES))
    ]
    tune_language_model(model, train, RANK, EMOTION_SCHEDULE, out.with_suffix(".checkpoint"), FROZEN_LAYERS)
    save_adapter(model.network, out)


def _continuation(model: CausalModel, prompter: Prompter, context: Context, sentence: str) -> Continuation:
    return Continuation(prompter(model, context), model.encode(" " + sentence))
