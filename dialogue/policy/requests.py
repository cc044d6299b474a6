"""Turns that ask something of the interviewer: which request it is, and the words that meet it."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from dialogue.policy.agenda import Agenda
from dialogue.policy.intents import intent_of
from dialogue.policy.moves import Action, Move, Prompt
from dialogue.policy.protocol import Protocol
from dialogue.policy.safety import Safety
from dialogue.risk.levels import Risk
from dialogue.understanding.meaning import Meaning, Request

LEAVING: tuple[Request, ...] = ("stop", "withdraw")
MAX_DURING_CHECK = 2  # Then a request counts as no clear no.
_OF_INTENT: dict[str | None, Request] = {"withdraw": "withdraw", "stop": "stop", "skip": "pass", "repeat": "repeat"}
_SENTENCE_END = re.compile(r"[.;!?]+|\band\b")


@dataclass(frozen=True)
class Asking:
    request: Request
    also_answers: bool = False
    is_plain: bool = False  # A fixed form of words, which no model has had to interpret.


def request_in(text: str, risk: Risk, meaning: Meaning | None = None) -> Asking | None:
    """A model's reading of a wish counts only where there is no risk: "I can't do this" may be either."""
    parts = {intent_of(part) for part in _SENTENCE_END.split(text) if part.strip()}
    intents = {intent_of(text)} if intent_of(text) or risk.level != "none" else parts
    if intents and intents <= _OF_INTENT.keys():
        return Asking(next(request for intent, request in _OF_INTENT.items() if intent in intents), is_plain=True)
    if intents == {"continue"}:
        return None
    if meaning and meaning.request:
        is_masked = risk.level != "none" and meaning.request in (*LEAVING, "pass")
        return None if is_masked else Asking(meaning.request, meaning.also_answers)
    return Asking(_OF_INTENT[risk.wish]) if risk.wish and risk.level == "none" else None


class Requests:
    def __init__(self, protocol: Protocol, agenda: Agenda, safety: Safety) -> None:
        self._protocol, self._words, self._agenda, self._safety = protocol, protocol.requests, agenda, safety
        self.is_slowed = False
        self.rephrased: str | None = None
        self._made = Counter[str]()  # Of the standing question.
        self.reset()

    def reset(self) -> None:
        self.is_waiting = False
        self.wish: Request | None = None  # To leave, as a model read it: not yet confirmed.
        self.wish_question: str | None = None  # Once it has been heard.
        self.was_put_again = False

    def asked(self, prompt: Prompt) -> None:
        if prompt.kind == "confirm":
            self.wish_question = prompt.lines[-1] if self.wish else None
        elif prompt.is_new_question:
            self.rephrased, self.is_waiting = None, False
            self._made.clear()

    def confirm(self, wish: Request, asking: Asking | None = None) -> Move:
        """`asking` is what they want to know before they say."""
        self.was_put_again |= self.wish_question is not None and not asking
        self.wish, self.wish_question, self.is_waiting = wish, None, False
        question = self._words.confirm_withdraw if wish == "withdraw" else self._words.confirm_stop
        return _met(wish, Prompt("confirm", (question,)), *(self._inform(asking.request) if asking else ()))

    def come_back(self, text: str, asking: Asking | None, is_aside: bool, is_scored: bool) -> Move | None:
        """Their first words after a wait. "Sorry about that" is no answer, so the question is put again."""
        self.is_waiting = False
        is_answer = is_scored or not (is_aside or self._agenda.items or intent_of(text) == "continue")
        return None if asking or is_answer else _met("wait", self._agenda.again(), self._words.after_wait)

    def meet(self, asking: Asking, is_aside: bool) -> Move | None:
        """With the question left open. None where the turn is to be taken as an answer, or the question dropped."""
        agenda, words, request = self._agenda, self._words, asking.request
        self._made[request] += 1
        if request == "wait":
            self.is_waiting = True
            return replace(_met(request, None, words.wait), action="wait", for_request=not asking.also_answers)
        if request == "correction":
            if agenda.summary:
                agenda.summary.forget_last()
            if asking.also_answers and not is_aside:
                return None
            # A probe may be what got it wrong.
            is_probe = agenda.standing and agenda.standing.kind == "probe" and not agenda.held_back
            return _met(request, self._anything_to_add() if is_probe else agenda.again(), words.correction)
        if asking.also_answers:
            return None
        if request == "already_said" and agenda.items:
            return _met(request, agenda.again(), self._protocol.items.already_said)
        if request == "already_said":
            is_new = self._made[request] == 1 and agenda.question != words.anything_to_add and not agenda.held_back
            return _met(request, self._anything_to_add(), words.already_said) if is_new else None
        if request in ("explain", "repeat") and not agenda.held_back:
            return _met(request, *self._ask_again(request))
        return _met(request, agenda.again(), *self._inform(request))

    def add_to(self, move: Move, request: Request) -> Move:
        """For a turn that also answered, or whose question is dropped."""
        if request in ("explain", "repeat"):
            prompt, *asides = self._ask_again(request)
            action: Action = "empathize" if move.empathy else "repeat"
            return replace(move, action=action, prompt=prompt, probe=None, asides=tuple(asides))
        said = {"correction": self._words.correction, "already_said": self._words.already_said}.get(request)
        if request == "pass":
            said = self._words.passed[0]
        if said and not (move.empathy or self._agenda.items or self._agenda.is_summing_up):
            return replace(move, remarks=(said,))
        if said and self._agenda.is_summing_up:
            return move
        return replace(move, asides=(said,) if said else self._inform(request))

    def meet_in_safety(self, asking: Asking) -> Move | None:
        """The question about safety stands, and is put again. None where the turn must count as its answer."""
        safety, request, reason = self._safety, asking.request, f"a request: {asking.request}"
        is_simple = request in ("explain", "repeat", "wait", "privacy", "identity", "slower")
        if asking.also_answers or not is_simple or (safety.question and self._made["safety"] >= MAX_DURING_CHECK):
            return None
        self._made["safety"] += 1
        if request in ("explain", "repeat"):
            return safety.repeat(reason)
        if request == "wait":
            return Move("check_safety" if safety.is_checking else "crisis", reason, None, remarks=(self._words.wait,))
        return replace(safety.ask_again(reason) or Move("crisis", reason, None), remarks=self._inform(request))

    def _ask_again(self, request: Request) -> tuple[Prompt, *tuple[str, ...]]:
        """The question, then what is said before it."""
        agenda, words, items = self._agenda, self._words, self._agenda.items
        if request == "repeat":
            return agenda.repeated(), *([items.list_of_options] if items else [])
        if self._made["explain"] > 1:
            return agenda.repeated(), words.explain_again
        rephrase = (
            items.item.rephrase if items else agenda.is_at_main_question and agenda.topic and agenda.topic.rephrase
        )
        if rephrase:
            self.rephrased = rephrase
            return agenda.repeated(rephrase), words.before_rephrase
        if items:
            return agenda.repeated(), self._protocol.items.explain, items.list_of_options
        return agenda.repeated(), words.explain

    def _inform(self, request: Request) -> tuple[str, ...]:
        words = self._words
        if request == "privacy":
            return self._about_privacy()
        if request == "time":
            minutes = self._agenda.minutes_to_go
            return (words.time.replace("{time}", f"{minutes} minutes" if minutes > 1 else "a minute"),)
        if request == "slower":
            self.is_slowed = True
            return (words.slower,)
        return words.identity if request == "identity" else ()

    def _about_privacy(self) -> tuple[str, ...]:
        """It promises nothing that the consent form does not."""
        words, consent = self._words, self._protocol.consent
        told = words.privacy or (consent and (consent.transcript, consent.operator))
        if not told or self._made["privacy"] > 1:
            return words.privacy_again, words.privacy_choice
        recording = [words.privacy_recording] if consent and consent.recording and not words.privacy else []
        return *told, *recording, words.privacy_alerts

    def _anything_to_add(self) -> Prompt:
        """Where the topic branches, its own question has to be answered."""
        agenda = self._agenda
        if agenda.awaits_branch or agenda.is_summing_up:
            return agenda.again()
        agenda.probing.is_closed = True
        return Prompt("follow_up", (self._words.anything_to_add,))


def _met(request: Request, prompt: Prompt | None, *remarks: str) -> Move:
    return Move("repeat", f"a request: {request}", prompt, remarks=remarks, for_request=True)
