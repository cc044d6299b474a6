"""Where the interview is, and what is asked next: branches, items, what was already answered, and the time left."""

from dataclasses import replace

from dialogue.policy.budget import Budget
from dialogue.policy.findings import Query
from dialogue.policy.items import Items
from dialogue.policy.moves import Prompt
from dialogue.policy.probing import Probing
from dialogue.policy.protocol import Protocol, Topic
from dialogue.policy.summary import Summary
from dialogue.text.words import plain, spoken_words

TELLING_WORDS = 6  # A shorter answer covers no other question.
TOPICS_AHEAD = 6  # Each costs a pass of the model on every turn.
PROBED_SHARE = 0.5  # Of a topic's depth, when the time to go is guessed.
ANSWERED, NO_TIME = "it was already answered", "there was no time"
LONE_FOLLOW_UP = "Could you tell me more about that?"


class Agenda:
    def __init__(self, protocol: Protocol) -> None:
        self._protocol, self._ids = protocol, protocol.topic_ids
        self.index = -1
        self.topic: Topic | None = None
        self.topic_id: str | None = None
        self.standing: Prompt | None = None  # The last question, as it would be asked again.
        self.held_back: Prompt | None = None  # One that is due, and not yet asked.
        self.said_yes: bool | None = None
        self.was_clarified = False
        self.is_recorded = False
        self.budget = Budget(protocol.minutes, has_summary=protocol.summary is not None)
        self.summary = Summary(protocol.summary) if protocol.summary else None
        self.probing = Probing(None, protocol.probes)
        self.items: Items | None = None
        self.last_items: Items | None = None  # Those just left, whose last answer can still be changed.
        self._covered: set[str] = set()

    @property
    def question(self) -> str | None:
        return self.standing.lines[-1] if self.standing else None

    @property
    def is_at_main_question(self) -> bool:
        return bool(self.standing and self.standing.kind == "main")

    @property
    def awaits_branch(self) -> bool:
        """A follow-up asks something else, so its answer chooses no branch."""
        return bool(self.topic and self.topic.branches and self.is_at_main_question and self.said_yes is None)

    @property
    def is_summing_up(self) -> bool:
        return self.index == len(self._protocol.topics)

    @property
    def allows_empathy(self) -> bool:
        return not (self.items or self.is_summing_up or (self.topic and not self.topic.empathy))

    @property
    def closing(self) -> Prompt:
        return Prompt("closing", self._protocol.closing)

    def asked(self, prompt: Prompt) -> None:
        if prompt.kind in ("missed", "confirm"):
            return
        self.held_back = None
        if prompt.topic is not None and (prompt.kind == "main" or prompt.topic != self.index):
            self._enter(prompt.topic)
        elif prompt.kind == "summary":
            self.index, self.topic, self.topic_id, self.items = len(self._protocol.topics), None, None, None
        if self.items and prompt.item is not None:
            self.items.asked(prompt.item)
        if prompt.kind in ("follow_up", "probe"):
            self.probing.note_asked(prompt.lines[-1])
        if prompt.kind in ("main", "follow_up", "probe"):
            self.budget.count_question()
        self.was_clarified |= prompt.kind == "clarify"
        if prompt.kind == "summary":
            self.standing = prompt
        elif prompt.kind in ("main", "follow_up", "probe", "item"):
            self.standing = replace(prompt, lines=prompt.lines[-1:], skipped=())
            self.probing.is_closed |= bool(self.topic and self.question == self.topic.revisit)

    def assume(self, question: str | None) -> None:
        """Someone else has asked this. If it is one of the protocol's, its topic's rules apply."""
        self.items = self.last_items = None
        if found := self._find(question):
            self.index = -1
            return self.asked(found)
        depth = int(any(topic.depth for topic in self._protocol.topics))
        self.index, self.topic_id = -1, None
        self.topic = Topic(phase="deep", depth=depth, follow_up=LONE_FOLLOW_UP if depth else None)
        self.probing = Probing(self.topic, self._protocol.probes)
        self.standing = Prompt("follow_up", (question,)) if question else None

    def follow_recording(self, question: str | None, new_topic: bool) -> None:
        """No probe is written, as the recording would not answer it."""
        follow_ups, self.is_recorded = 0 if new_topic else self.probing.asked + 1, True
        self.assume(question)
        assert self.topic
        follow_up = self._protocol.topics[0].follow_up
        self.topic = self.topic.model_copy(update={"depth": 0, "follow_up": follow_up, "if_yes": None, "if_no": None})
        self.probing.asked = follow_ups

    def query(self, text: str, question: str | None, may_be_aside: bool) -> Query:
        if self.items:
            return Query(question, text, tuple(option.label for option in self.items.options))
        if self.is_recorded or self.is_summing_up:
            return Query(question, text)
        ahead = [topic.question for topic in self._protocol.topics[self.index + 1 :] if topic.if_answered != "ask"]
        later = [item for item in ahead if item and item not in self._covered][:TOPICS_AHEAD]
        open_points = (*map(self.probing.question_for, self.probing.aims), *later)
        is_telling = self.topic_id is not None and len(spoken_words(text)) >= TELLING_WORDS
        wants_point = bool(self.summary and self.topic_id and self.topic and self.topic.phase == "deep")
        return Query(question, text, (), open_points if is_telling else (), may_be_aside, wants_point)

    def hear(self, text: str, covered: tuple[str, ...], is_quotable: bool) -> None:
        self.last_items = None
        self._covered.update(covered)
        self.probing.hear(text, covered, is_quotable)

    def leave_alone(self) -> None:
        """This topic gets no more probes, and no place in the summary."""
        self.probing.is_left_alone = True
        if self.summary:
            self.summary.forget(self.index)

    def again(self) -> Prompt:
        if self.held_back:
            return self.held_back
        return self.repeated() if self.standing and not (self.items and self.items.is_answered) else self.next()

    def repeated(self, *lines: str) -> Prompt:
        """The standing question, in these words if any are given."""
        if not self.standing:
            return self.next()
        return replace(
            self.standing, kind="again", lines=lines or self.standing.lines, topic=self.index if self.items else None
        )

    def next(self) -> Prompt:
        if self.is_recorded:
            return Prompt("main", ())
        if self.items and self.items.left:
            return self.items.prompt(self.items.left[0])
        if self.is_summing_up:
            return self.closing
        path, skipped = self._rest, []
        while path and (reason := self._reason_to_skip(path[0], path[1:])):
            skipped.append((path.pop(0), reason))
        index = path[0] if path else len(self._protocol.topics)
        prompt = self._opening_of(index, [at for at, _ in skipped])
        return replace(prompt, skipped=tuple((self._ids[at], reason) for at, reason in skipped))

    @property
    def has_time(self) -> bool:
        """For one more question here, and all the topics to come. Each deep topic's first probe comes before others."""
        rest, is_first = self._rest, self.topic and self.topic.phase == "deep" and not self.probing.asked
        questions = sum(1 + (topic.phase == "deep" and topic.depth > 0 and not is_first) for topic in self._open(rest))
        return self.budget.allows(1 + questions, self._items_in(rest))

    @property
    def minutes_to_go(self) -> int:
        rest = self._rest
        questions = (not self.items) + sum(1 + PROBED_SHARE * topic.depth for topic in self._open(rest))
        return self.budget.minutes_to_go(questions, self._items_in(rest) + len(self.items.left if self.items else ()))

    def _enter(self, index: int) -> None:
        left, self.index, self.topic_id = self.items, index, self._ids[index]
        self.topic = self._protocol.topics[index]
        is_back = self.last_items and self.last_items.topic == index
        self.items, self.last_items = (self.last_items, None) if is_back else (self._items_of(index), left)
        self.probing, self.said_yes, self.was_clarified = Probing(self.topic, self._protocol.probes), None, False

    def _items_of(self, index: int) -> Items | None:
        questionnaire = self._protocol.questionnaire_of(index)
        return Items(questionnaire, index, self._ids[index], self._protocol.items) if questionnaire else None

    def _find(self, question: str | None) -> Prompt | None:
        for index, topic in enumerate(self._protocol.topics if question else ()):
            questionnaire = self._protocol.questionnaire_of(index)
            own = [item.question for item in questionnaire.items] if questionnaire else [topic.question or ""]
            if question and plain(question) in (known := [*map(plain, own)]):
                item = known.index(plain(question)) if questionnaire else None
                return Prompt("item" if questionnaire else "main", (question,), index, item)
        return None

    def _opening_of(self, index: int, skipped: list[int]) -> Prompt:
        topics = self._protocol.topics
        if index == len(topics):
            return (self.summary and self.summary.prompt()) or self.closing
        topic = topics[index]
        if items := self._items_of(index):
            before = (topic.introduction, items.questionnaire.instruction, items.list_of_options)
            return Prompt("item", (*filter(None, before), items.item.question), index, 0)
        # One that opened a phase, and was skipped, leaves its introduction to the next.
        opened = [topics[at] for at in skipped if topics[at].phase == topic.phase != topics[at - 1].phase]
        introduction = topic.introduction or (opened[0].introduction if opened else None)
        lines: tuple[str | None, ...] = (topic.question,)
        if topic.if_answered == "acknowledge" and topic.question in self._covered:
            lines = (topic.revisit,) if topic.revisit else (self._protocol.probes.touched_on, topic.question)
        return Prompt("main", tuple(filter(None, (introduction, *lines))), index)

    def _reason_to_skip(self, index: int, rest: list[int]) -> str | None:
        """Time is kept for the questionnaires and for the last topic, which lets the person down gently."""
        topic = self._protocol.topics[index]
        if topic.if_answered == "skip" and topic.question in self._covered:
            return ANSWERED
        if not self._protocol.minutes or self.index < 0:
            return None
        may_wait = rest and not topic.questionnaire
        is_short = may_wait and not self.budget.allows(1 + bool(self._open(rest)), self._items_in(rest))
        return NO_TIME if is_short or self.budget.is_spent else None

    @property
    def _rest(self) -> list[int]:
        return self._protocol.path_after(self.index, self.said_yes)

    def _open(self, path: list[int]) -> list[Topic]:
        return [topic for index in path if not (topic := self._protocol.topics[index]).questionnaire]

    def _items_in(self, path: list[int]) -> int:
        return sum(len(found.items) for index in path if (found := self._protocol.questionnaire_of(index)))
