"""From an answer to one sentence, or none: focus, causes, distractors, RSA, guard, critic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import NamedTuple

from dialogue.causes.distractors import sample_distractors
from dialogue.causes.gee import Gee, Reading
from dialogue.causes.ranking import Cause, rank_causes
from dialogue.replies.context import EXCERPT_WORDS, Context
from dialogue.replies.critic import Critic, Judgement
from dialogue.replies.guard import objection
from dialogue.replies.mishearing import echoes_mishearing
from dialogue.replies.options import ReplyOptions
from dialogue.replies.prompts import MARKED_WORDS, marked_prompt
from dialogue.replies.speaker import Draft, Speaker, Steering
from dialogue.replies.variety import avoided
from dialogue.text.words import spoken_words
from dialogue.understanding.reader import Understanding

CANDIDATES = 3

# Plain S1's distractors: utterances that have nothing to do with the answer.
UNRELATED = (
    "I took the bus into town on Tuesday",
    "we painted the kitchen over the weekend",
    "my neighbor is learning to play the trumpet",
    "the library closes early in the summer",
)


@dataclass(frozen=True)
class Subject:
    """What an answer is about, whichever speaker replies to it."""

    focus: str
    context: Context
    reading: Reading
    causes: list[Cause]


class Candidate(NamedTuple):
    draft: Draft
    judgement: Judgement
    objection: str | None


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
    understanding: Understanding
    gee: Gee
    speaker: Speaker
    critic: Critic | None

    def compose(
        self,
        question: str | None,
        text: str,
        kind: str,
        options: ReplyOptions,
        seed: int,
        earlier: Sequence[str] = (),
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Reflection | None:
        """`kind` is "negative", "positive" or "probe". `earlier` holds this interview's sentences so far."""
        if not spoken_words(text) or (kind == "probe" and self.speaker.prompter is marked_prompt):
            return None
        began = perf_counter()
        subject = self.understand(question, text, kind, options)
        rivals = self.rivals(subject, options, seed)
        understood = perf_counter()
        candidates = self.candidates(subject, rivals, options, seed, earlier, cancelled)
        return Reflection(
            subject.focus,
            subject.reading.emotion,
            subject.causes,
            [rival.focus for rival in rivals],
            next((item.draft.text for item in candidates if not item.objection), None),
            [{"text": item.draft.text, "reason": item.objection} for item in candidates if item.objection],
            {"causes": round(1000 * (understood - began)), "generate": round(1000 * (perf_counter() - understood))},
        )

    def read_ahead(self, question: str | None, text: str) -> None:
        """Have the speaker read an unfinished answer, so that only its new words are left when it ends."""
        if spoken_words(text) and self.speaker.prompter is not marked_prompt:
            context, _ = self.context(question, text, "negative")
            self.speaker.model.read_ahead(self.speaker.prompter(self.speaker.model, context))

    def understand(self, question: str | None, text: str, kind: str, options: ReplyOptions) -> Subject:
        context, focus = self.context(question, text, kind)
        reading = self.gee.read(context.focus, options.emotions, context.polarity)
        causes = [cause for cause in rank_causes(context.focus, reading) if cause.score][: options.cause_words]
        return Subject(focus, context, reading, causes)

    def rivals(self, subject: Subject, options: ReplyOptions, seed: int) -> list[Context]:
        """The contexts that RSA sets against the true one."""
        context = subject.context
        if options.speaker == "focused":
            distractors = sample_distractors(
                self.gee, context.focus, subject.reading, subject.causes, options.distractors, seed
            )
            return [replace(context, focus=distractor) for distractor in distractors]
        unrelated = (UNRELATED * 2)[seed % 4 :][: options.distractors] if options.speaker == "plain" else ()
        return [replace(context, before="", focus=utterance, after="") for utterance in unrelated]

    def candidates(
        self,
        subject: Subject,
        rivals: Sequence[Context],
        options: ReplyOptions,
        seed: int,
        earlier: Sequence[str] = (),
        cancelled: Callable[[], bool] = lambda: False,
    ) -> list[Candidate]:
        """Best first."""
        context = subject.context
        count, steering = CANDIDATES if options.second_try else 1, Steering(options.alpha, options.beta)
        drafts = self.speaker.write(context, rivals, steering, count, avoided(context.kind, earlier, seed), cancelled)
        found = [self._judge(draft, subject, earlier, options) for draft in drafts]
        return sorted(found, key=lambda item: -sum(item.judgement))

    def context(self, question: str | None, text: str, kind: str) -> tuple[Context, str]:
        """What the speaker reads, and the focus as it was said."""
        news = self.understanding.news(question, text)
        focus = self.understanding.focus(question, text, None if kind == "probe" else kind)
        most = MARKED_WORDS if self.speaker.prompter is marked_prompt else EXCERPT_WORDS
        return replace(Context.around(question, text, focus, kind, most), news=news), focus.of(text)

    def _judge(self, draft: Draft, subject: Subject, earlier: Sequence[str], options: ReplyOptions) -> Candidate:
        unjudged, context = Judgement(0.0, 0.0), subject.context
        if reason := objection(draft.text, context, earlier):
            return Candidate(draft, unjudged, reason)
        # To say back what someone feels guilty about is to agree that they are to blame.
        if context.polarity == "negative" and subject.reading.emotion == "guilty":
            return Candidate(draft, unjudged, "blame: it says a confession back")
        if doubted := echoes_mishearing(draft.text, context.focus, subject.reading):
            return Candidate(draft, unjudged, f"may be misheard: {doubted}")
        if self.critic:
            judgement = self.critic.judge(draft)
            is_apt = judgement.apt >= options.min_aptness
            return Candidate(draft, judgement, None if is_apt else f"the critic doubts it: {judgement.apt:.2f}")
        # A speaker that was not tuned to this task is never sure, so its doubt says nothing.
        is_sure = not self.speaker.tuned or draft.confidence >= options.min_confidence
        reason = None if is_sure else f"the speaker was unsure: {draft.confidence:.2f}"
        return Candidate(draft, Judgement(draft.confidence, 0.0), reason)
