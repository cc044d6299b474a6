"""A wish to stop or withdraw. One that only a model has read is put to the person first, as the model may be wrong."""

from enum import Enum, auto

from dialogue.policy.intents import asks_to_continue
from dialogue.policy.moves import Move, Prompt
from dialogue.policy.turn import LEAVING, Turn
from dialogue.policy.wording import RequestWords
from dialogue.text.words import spoken_words
from dialogue.understanding.meaning import Request

CONFIRMING_WORDS = 10  # A longer turn that begins with "yeah" is going on with the story.


class Outcome(Enum):
    LEAVE = auto()
    STAY = auto()
    ASK = auto()
    ANSWER = auto()  # The turn is not about leaving.


class Wish:
    def __init__(self, words: RequestWords) -> None:
        self._words = words
        self.drop()

    def drop(self) -> None:
        self.request: Request | None = None
        self.question: str | None = None  # Once it has been heard.
        self.was_put_again = False

    def asked(self, prompt: Prompt) -> None:
        if prompt.kind == "confirm" and self.request:
            self.question = prompt.lines[-1]

    def put(self, *remarks: str) -> Move:
        self.was_put_again, self.question = self.was_put_again or bool(self.question and not remarks), None
        question = self._words.confirm_withdraw if self.request == "withdraw" else self._words.confirm_stop
        reason = f"a request: {self.request}"
        return Move("repeat", reason, Prompt("confirm", (question,)), remarks=remarks, for_request=True)

    def hear(self, turn: Turn) -> Outcome:
        is_reply = self.question is not None and len(spoken_words(turn.text)) <= CONFIRMING_WORDS
        if turn.asking and turn.request in LEAVING:
            is_second_no = is_reply and self.was_put_again and turn.said_yes is False and turn.request == self.request
            if is_second_no and not turn.asking.is_plain:
                return Outcome.STAY
            self.request = "withdraw" if self.request == "withdraw" and turn.said_yes else turn.request
            is_sure = turn.asking.is_plain or (is_reply and turn.said_yes is not False)
            return Outcome.LEAVE if is_sure else Outcome.ASK
        if not self.request:
            return Outcome.ANSWER
        if asks_to_continue(turn.text):
            return Outcome.STAY
        if is_reply and turn.said_yes is not None and (not turn.asking or turn.asking.also_answers):
            return Outcome.LEAVE if turn.said_yes else Outcome.STAY
        if self.question and not is_reply and not turn.asking:
            return Outcome.ANSWER
        return Outcome.STAY if self.question and self.was_put_again else Outcome.ASK
