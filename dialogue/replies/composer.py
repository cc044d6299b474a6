"""From an answer to a guarded reflection: focus, causes, distractors, RSA, guard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

from dialogue.causes.distractors import sample_distractors
from dialogue.causes.focus import FocusFinder
from dialogue.causes.gee import Gee, Reading
from dialogue.causes.ranking import Cause, rank_causes
from dialogue.replies.context import Context
from dialogue.replies.guard import objection
from dialogue.replies.meaning import welcomes_hardship
from dialogue.replies.mishearing import echoes_mishearing
from dialogue.replies.options import ReplyOptions
from dialogue.replies.speaker import Draft, Speaker, Steering
from dialogue.text.clauses import PhraseClassifier
from dialogue.text.words import spoken_words, words

MIN_EXCERPT_PROBABILITY = 0.5

# Plain S1's distractors: utterances that have nothing to do with the answer.
UNRELATED = (
    "I took the bus into town on Tuesday",
    "we painted the kitchen over the weekend",
    "my neighbor is learning to play the trumpet",
    "the library closes early in the summer",
)


@dataclass(frozen=True)
class Understanding:
    """What an answer is about, whichever speaker replies to it."""

    focus: str
    context: Context
    reading: Reading
    causes: list[Cause]
    off_the_point: bool  # The part that the speaker would read does not carry the feeling.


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
    judge: PhraseClassifier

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
        understanding = self.understand(question, text, polarity, options)
        rivals = self.rivals(understanding, options, seed)
        understood = perf_counter()
        sentence, rejected = self.write(understanding, rivals, options, earlier, cancelled)
        return Reflection(
            understanding.focus,
            understanding.reading.emotion,
            understanding.causes,
            [rival.focus for rival in rivals],
            sentence,
            rejected,
            {"causes": round(1000 * (understood - began)), "generate": round(1000 * (perf_counter() - understood))},
        )

    def understand(self, question: str | None, text: str, polarity: str, options: ReplyOptions) -> Understanding:
        focus = self.finder.find(question, text, polarity, self.judge)
        context = Context.around(question, text, focus, polarity)
        reading = self.gee.read(context.focus, options.emotions, polarity)
        causes = [cause for cause in rank_causes(context.focus, reading) if cause.score][: options.cause_words]
        is_excerpt = len(spoken_words(context.said)) < len(spoken_words(text))
        off_the_point = is_excerpt and self.judge([context.said])[0][polarity] < MIN_EXCERPT_PROBABILITY
        return Understanding(focus.of(text), context, reading, causes, off_the_point)

    def rivals(self, understanding: Understanding, options: ReplyOptions, seed: int) -> list[Context]:
        """The contexts that RSA sets against the true one."""
        context = understanding.context
        if options.speaker == "focused":
            distractors = sample_distractors(
                self.gee, context.focus, understanding.reading, understanding.causes, options.distractors, seed
            )
            return [replace(context, focus=distractor) for distractor in distractors]
        unrelated = (UNRELATED * 2)[seed % 4 :][: options.distractors] if options.speaker == "plain" else ()
        return [replace(context, before="", focus=utterance, after="") for utterance in unrelated]

    def write(
        self,
        understanding: Understanding,
        rivals: Sequence[Context],
        options: ReplyOptions,
        earlier: Sequence[str] = (),
        cancelled: Callable[[], bool] = lambda: False,
    ) -> tuple[str | None, list[dict[str, str]]]:
        """The sentence that passed the guard, if one did, and those that did not."""
        context, rejected = understanding.context, list[dict[str, str]]()
        stale_openings = words(earlier[-1])[:1] if earlier else []
        tries = [(context, rivals)]
        if options.second_try and context.said != context.focus and not understanding.off_the_point:
            tries.append((replace(context, before="", after=""), []))  # The focus alone leaves nothing to mix up.
        for shown, against in tries:
            steering = Steering(options.alpha, options.beta)
            draft = self.speaker.reflect(shown, against, steering, stale_openings, cancelled)
            if not (reason := self._objection(draft, understanding, earlier, options)):
                return draft.text, rejected
            rejected.append({"text": draft.text, "reason": reason})
        return None, rejected

    def _objection(
        self, draft: Draft, understanding: Understanding, earlier: Sequence[str], options: ReplyOptions
    ) -> str | None:
        if understanding.off_the_point:
            return "the focus does not carry the feeling"
        if reason := objection(draft.text, understanding.context, earlier):
            return reason
        if doubted := echoes_mishearing(draft.text, understanding.context.focus, understanding.reading):
            return f"may be misheard: {doubted}"
        # A speaker that was not tuned to this task is never sure, so its doubt says nothing.
        if self.speaker.tuned and draft.confidence < options.min_confidence:
            return f"the speaker was unsure: {draft.confidence:.2f}"
        return welcomes_hardship(draft.text, understanding.context, self.judge)
