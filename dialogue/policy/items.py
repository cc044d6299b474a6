"""One person's way through a questionnaire. An answer that fits no option is asked about, never guessed."""

import re
from typing import NamedTuple

from dialogue.policy.moves import Move, Prompt
from dialogue.policy.questionnaire import Item, ItemAnswer, Option, Questionnaire
from dialogue.policy.wording import ItemWords
from dialogue.text.lexicon import NEGATORS, STOP_WORDS, word_set
from dialogue.text.words import inflections, plain, spoken_words

MAX_TRIES = 2
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_HEDGES = word_set("i i'd say would think guess suppose probably oh well ok okay please it's that's")
_ABOUT_THE_FORM = word_set("last previous answer question change back go said say meant make put wrong sorry")


class Choice(NamedTuple):
    item: Item
    option: Option
    answer: ItemAnswer


class Items:
    def __init__(self, questionnaire: Questionnaire, topic: int, topic_id: str, words: ItemWords) -> None:
        self.questionnaire, self.topic, self._topic_id, self._words = questionnaire, topic, topic_id, words
        self.at = 0
        self.is_answered = False  # Since it was last asked.
        self._done: set[int] = set()
        self._tries = 0

    @property
    def item(self) -> Item:
        return self.questionnaire.items[self.at]

    @property
    def options(self) -> tuple[Option, ...]:
        return self.questionnaire.options_of(self.at)

    @property
    def left(self) -> list[int]:
        return [index for index in range(len(self.questionnaire.items)) if index not in {self.at, *self._done}]

    @property
    def last_answered(self) -> int | None:
        return self.at if self.is_answered else self.at - 1 if self.at else None

    @property
    def list_of_options(self) -> str:
        return self._words.options.replace("{options}", _listed(self.options))

    def prompt(self, index: int) -> Prompt:
        """The options are read out first, and again wherever they change."""
        questionnaire, options = self.questionnaire, self.questionnaire.options_of(index)
        listing = self._words.options.replace("{options}", _listed(options))
        lines = (*[listing] * (options != self.options), questionnaire.items[index].question)
        return Prompt("item", lines, self.topic, index)

    def asked(self, index: int) -> None:
        if index != self.at:
            if index > self.at:
                self._done.add(self.at)
            self._done.discard(index)  # If they go further back from here, it is still to be put right.
            self.at, self._tries = index, 0
        self.is_answered = False

    def choose(self, text: str, read: int | None) -> Choice | None:
        """`read` is the model's reading, which an option's own words outrank."""
        named = self.named_in(text)
        if (index := read if named is None else named) is None:
            return None
        self.is_answered = True
        return self._choice(self.at, self.options[index], interpreted=named is None)

    def named_in(self, text: str) -> int | None:
        """The option that is all that was said."""
        for said in (spoken_words(text), [word for word in spoken_words(text) if word not in _HEDGES]):
            for index, option in enumerate(self.options):
                if said and said == spoken_words(option.label):
                    return index
        return None

    def say_back(self, choice: Choice) -> str | None:
        """A model's reading, so that they can correct it."""
        line = self._words.interpreted.replace("{option}", _lower(choice.option.label))
        return line if choice.answer.interpreted else None

    def say_changed(self, choice: Choice) -> str:
        return self._words.changed.replace("{option}", _lower(choice.option.label))

    def ask_which(self) -> Move | None:
        """None once it has been asked often enough."""
        self._tries += 1
        if self._tries > MAX_TRIES:
            return None
        closest = self._words.closest.replace("{options}", _listed(self.options))
        lines = (*[self.item.question] * (self._tries > 1), closest)
        return Move("repeat", "the answer fits no one option", Prompt("clarify", lines, self.topic, self.at))

    def unanswered(self) -> ItemAnswer:
        return ItemAnswer(self.questionnaire.item_ids[self.at], self._topic_id)

    def change(self, text: str, last: int) -> Choice | Move:
        """The new answer if it is plainly for the item `last`. Otherwise the item that they mean is asked again."""
        meant, options, said = self._item_meant(text, last), self.questionnaire.options_of(last), f" {plain(text)} "
        named = [option for option in options if f" {plain(option.label)} " in said]
        if (
            meant == last
            and len(named) == 1
            and not NEGATORS & set(said.partition(plain(named[0].label))[0].split()[-2:])
        ):
            return self._choice(last, named[0], interpreted=False)
        return self.go_back(meant)

    def go_back(self, index: int) -> Move:
        if self.is_answered:
            self._done.add(self.at)
        reason, remarks = "the participant asked to change an answer", (self._words.going_back,)
        return Move("repeat", reason, self.prompt(index), remarks=remarks, for_request=True)

    def _item_meant(self, text: str, last: int) -> int:
        said, items = plain(text), self.questionnaire.items[: max((last, *self._done)) + 1]
        for index, (ordinal, cardinal) in enumerate(zip(ORDINALS[: len(items)], CARDINALS, strict=False)):
            if re.search(
                rf"\b({ordinal} (one|question|answer|item)|(question|number|item) ({cardinal}|{index + 1}))\b", said
            ):
                return index
        labels = {word for option in self.questionnaire.options_of(last) for word in spoken_words(option.label)}
        forms = {
            form for word in set(said.split()) - STOP_WORDS - _ABOUT_THE_FORM - labels for form in inflections(word)
        }
        shared = [len(forms.intersection(spoken_words(item.question))) for item in items]
        return last if shared[last] == max(shared) else shared.index(max(shared))

    def _choice(self, index: int, option: Option, interpreted: bool) -> Choice:
        answer = ItemAnswer(self.questionnaire.item_ids[index], self._topic_id, option.label, option.score, interpreted)
        return Choice(self.questionnaire.items[index], option, answer)


def _listed(options: tuple[Option, ...]) -> str:
    *others, last = (_lower(option.label) for option in options)
    return f"{', '.join(others)}{',' * (len(others) > 1)} or {last}"


def _lower(label: str) -> str:
    """Within a sentence, "Several days" loses its capital, and "I never do" and "TV" keep theirs."""
    return (label[0].lower() + label[1:] if label[1:2].islower() else label).rstrip(".")
