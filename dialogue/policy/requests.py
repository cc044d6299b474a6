"""The words that meet a request, with the question left open."""

from collections import Counter
from dataclasses import replace

from dialogue.policy.agenda import Agenda
from dialogue.policy.intents import intent_of
from dialogue.policy.moves import Action, Move, Prompt
from dialogue.policy.protocol import Protocol
from dialogue.policy.safety import Safety
from dialogue.policy.turn import Asking, Turn
from dialogue.understanding.meaning import Request

MAX_DURING_CHECK = 2  # Then a request counts as no clear no.
PRIVACY_QUESTIONS = 3  # Asked again within so many questions, the same notice would be no answer.


class Requests:
    def __init__(self, protocol: Protocol, agenda: Agenda, safety: Safety) -> None:
        self._protocol, self._words, self._agenda, self._safety = protocol, protocol.requests, agenda, safety
        self.is_slowed = self.is_waiting = False
        self.rephrased: str | None = None
        self._made = Counter[str]()  # Of the standing question.
        self._since_privacy = PRIVACY_QUESTIONS

    def asked(self, prompt: Prompt) -> None:
        self.is_waiting = False
        if prompt.is_new_question:
            self.rephrased = None
            self._made.clear()
            self._since_privacy += 1

    def come_back(self, turn: Turn, is_scored: bool) -> Move | None:
        """Their first words after a wait. "Sorry about that" is no answer, so the question is put again."""
        self.is_waiting = False
        is_aside = turn.findings.is_aside or self._agenda.items or intent_of(turn.text) == "continue"
        is_met = turn.asking or is_scored or not is_aside
        return None if is_met else _met("wait", self._agenda.again(), self._words.after_wait)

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
            if (asking.also_answers and not is_aside) or (self._made[request] > 2 and not agenda.items):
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
        return _met(request, agenda.again(), *self.inform(request))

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
        return replace(move, asides=(said,) if said else self.inform(request))

    def meet_in_safety(self, asking: Asking) -> Move | None:
        """The question about safety stands, and is put again. None where the turn must count as its answer."""
        safety, request, reason = self._safety, asking.request, f"a request: {asking.request}"
        is_simple = request in ("explain", "repeat", "wait", "privacy", "identity", "slower")
        if asking.also_answers or not is_simple or (safety.question and self._made["safety"] >= MAX_DURING_CHECK):
            return None
        self._made["safety"] += 1
        if request in ("explain", "repeat"):
            return safety.repeat(reason)
        move = safety.ask_again(reason) or Move("crisis", reason, None)
        if request == "wait":
            return replace(move, prompt=None if safety.question else move.prompt, remarks=(self._words.wait,))
        return replace(move, remarks=self.inform(request))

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

    def inform(self, request: Request) -> tuple[str, ...]:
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
        if not told or self._since_privacy < PRIVACY_QUESTIONS:
            return words.privacy_again, words.privacy_alerts if self._safety.is_active else words.privacy_choice
        self._since_privacy = 0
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
