"""From an answer to a guarded reflection: focus, causes, distractors, RSA, guard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Literal

from dialogue.causes.distractors import sample_distractors
from dialogue.causes.focus import FocusFinder
from dialogue.causes.gee import Gee
from dialogue.causes.ranking import Cause, rank_causes
from dialogue.clauses import Judge
from dialogue.replies.context import Context
from dialogue.replies.guard import objection
from dialogue.replies.meaning import welcomes_hardship
from dialogue.replies.speaker import Draft, Speaker, Steering
from dialogue.words import spoken_words, words

SpeakerKind = Literal["base", "plain", "focused"]

MIN_EXCERPT_PROBABILITY = 0.5

# Plain S1's distractors: utterances that have nothing to do with the answer.
UNRELATED = (
    "I took the bus into town on Tuesday",
    "we painted the kitchen over the weekend",
    "my neighbor is learning to play the trumpet",
    "the library closes early in the summer",
)


@dataclass(frozen=True)
class ReplyOptions:
    speaker: SpeakerKind
    alpha: float
    beta: float
    distractors: int
    cause_words: int
    emotions: int
    min_confidence: float
    second_try: bool


@dataclass(frozen=True)
class Reflection:
    focus: str
    emotion: str
    causes: list[Cause]
    distractors: list[str]
    sentence: str | None
    rejected: list[dict[str, str]] = field(default_factory=list)
    timings_ms: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Composer:
    finder: FocusFinder
    gee: Gee
    speaker: Speaker
    judge: Judge

    def compose(
        self,
        question: str | None,
        text: str,
        polarity: str,
        options: ReplyOptions,
        seed: int,
        earlier: Sequence[str] = (),
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Reflection | None:
        """`earlier` holds this interview's reflections so far. None if there are no words to reflect."""
        if not spoken_words(text):
            return None
        began = perf_counter()
        focus = self.finder.find(question, text, polarity, self.judge)
        context = Context.around(question, text, focus, polarity)
        reading = self.gee.read(context.focus, options.emotions, polarity)
        causes = [cause for cause in rank_causes(context.focus, reading) if cause.score][: options.cause_words]
        if options.speaker == "focused":
            distractors = sample_distractors(self.gee, context.focus, reading, causes, options.distractors, seed)
            rivals = [replace(context, focus=distractor) for distractor in distractors]
        else:
            distractors = list((UNRELATED * 2)[seed % 4 :][: options.distractors]) if options.speaker == "plain" else []
            rivals = [replace(context, before="", focus=distractor, after="") for distractor in distractors]
        understood = perf_counter()

        stale_openings = words(earlier[-1])[:1] if earlier else []
        is_excerpt = len(spoken_words(context.said)) < len(spoken_words(text))
        off_the_point = is_excerpt and self.judge([context.said])[0][polarity] < MIN_EXCERPT_PROBABILITY
        # A second try sees the focus alone, which leaves it nothing to mix up.
        tries = [(context, rivals), (replace(context, before="", after=""), [])]
        sentence, rejected = None, []
        for shown, against in tries[: 1 + (options.second_try and context.said != context.focus and not off_the_point)]:
            draft = self.speaker.reflect(
                shown, against, Steering(options.alpha, options.beta), stale_openings, cancelled
            )
            reason = (
                "the focus does not carry the feeling"
                if off_the_point
                else self._objection(draft, context, earlier, options)
            )
            if reason is None:
                sentence = draft.text
                break
            rejected.append({"text": draft.text, "reason": reason})
        return Reflection(
            focus.of(text),
            reading.emotion,
            causes,
            distractors,
            sentence,
            rejected,
            {"causes": round(1000 * (understood - began)), "generate": round(1000 * (perf_counter() - understood))},
        )

    def _objection(self, draft: Draft, context: Context, earlier: Sequence[str], options: ReplyOptions) -> str | None:
        unsure = (
            f"the speaker was unsure: {draft.confidence:.2f}" if draft.confidence < options.min_confidence else None
        )
        return objection(draft.text, context, earlier) or unsure or welcomes_hardship(draft.text, context, self.judge)
