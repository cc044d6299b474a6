"""Whether to go deeper into a topic, and how. It never looks at the empathy, so that a study's arms probe alike."""

from dialogue.policy.moves import Prompt
from dialogue.policy.protocol import Topic
from dialogue.policy.wording import ProbeWords
from dialogue.text.lexicon import STOP_WORDS
from dialogue.text.words import spoken_words, stem
from dialogue.understanding.meaning import Meaning, News

MIN_WORDS, MIN_NEW_WORDS = 3, 2  # With less, there is nothing to ask about.


def bears_a_written_probe(meaning: Meaning, news: News, is_felt: bool) -> bool:
    """After a refusal, or news that may be grave, a particular question may press for what they cannot bear to tell."""
    may_be_grave = news.gravity == "grave" or news.tells_of_death or (news.is_delicate and is_felt)
    return not may_be_grave and meaning.request not in ("pass", "stop", "withdraw")


class Probing:
    """For one topic."""

    def __init__(self, topic: Topic | None, words: ProbeWords) -> None:
        self._topic, self._words = topic, words
        self.aims = list(topic.aims if topic and topic.depth else ())  # Not yet covered or asked.
        self.asked = 0
        self.is_closed = False  # They have no more to say.
        self.is_left_alone = False  # They would rather leave it, or it led to words that may tell of risk.
        self.answer = ""  # Since the last question.
        self._is_quotable = True
        self._known: set[str] = set()
        self._has_follow_up = bool(topic and topic.follow_up)

    def hear(self, text: str, covered: tuple[str, ...], is_quotable: bool) -> None:
        self._is_quotable &= is_quotable
        self.answer = f"{self.answer} {text}".strip()
        self.aims = [aim for aim in self.aims if self.question_for(aim) not in covered]

    def note_asked(self, question: str) -> None:
        self.asked, self._known, self.answer = self.asked + 1, self._known | _content(self.answer), ""
        self._is_quotable = True
        self.aims = [aim for aim in self.aims if self.question_for(aim) != question]
        self._has_follow_up &= bool(self._topic and question != self._topic.follow_up)

    def question_for(self, aim: str) -> str:
        return aim if aim.endswith("?") else self._words.aim.replace("{aim}", aim.rstrip("."))

    def is_due(self, short_answer_words: int) -> bool:
        """Any first answer gets one. After that, only while the answers bring something new and an aim is open."""
        if not self._topic or self.is_closed or self.is_left_alone or self.asked >= self._topic.depth:
            return False
        is_dry = len(spoken_words(self.answer)) < short_answer_words or not self._has_news
        return not self.asked or not (is_dry or (self._topic.aims and not self.aims))

    @property
    def follows_the_answer(self) -> bool:
        """The first does if it can. Later ones give way to the aims, as the depth runs out."""
        room = (self._topic.depth if self._topic else 0) - self.asked
        return self._is_quotable and self._has_news and (room > len(self.aims) or (not self.asked and room > 1))

    def fixed(self) -> Prompt | None:
        """What is asked where no probe is written, or the guard rejects it."""
        follow_up = self._topic.follow_up if self._topic and self._has_follow_up else None
        aim = self.question_for(self.aims[0]) if self.aims else None
        is_for_aim = self._topic and self._topic.depth - self.asked <= len(self.aims)
        question = aim if is_for_aim else follow_up or aim
        return Prompt("follow_up", (question,)) if question else None

    @property
    def _has_news(self) -> bool:
        return len(spoken_words(self.answer)) >= MIN_WORDS and len(_content(self.answer) - self._known) >= MIN_NEW_WORDS


def _content(text: str) -> set[str]:
    return {stem(word) for word in spoken_words(text)} - STOP_WORDS
