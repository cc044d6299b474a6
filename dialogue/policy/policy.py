"""The interview policy: answers in, moves out. No I/O and no clock."""

from dataclasses import replace

from dialogue.policy.agenda import Agenda
from dialogue.policy.answers import Answers, PolicyOptions
from dialogue.policy.empathy import Opportunity
from dialogue.policy.findings import Findings, Query
from dialogue.policy.intents import asks_to_continue, intent_of, says_yes
from dialogue.policy.leaving import Outcome, Wish
from dialogue.policy.moves import Move, Prompt
from dialogue.policy.phrases import PhraseBook
from dialogue.policy.protocol import Protocol
from dialogue.policy.requests import Requests
from dialogue.policy.safety import Safety, is_clear_no
from dialogue.policy.turn import LEAVING, Asking, Turn, request_in
from dialogue.risk.levels import Risk
from dialogue.text.words import spoken_words, words

ASKED_TO_STOP, ASKED_TO_WITHDRAW = "the participant asked to stop", "the participant asked to withdraw"


class Policy:
    def __init__(self, protocol: Protocol, options: PolicyOptions, seed: int) -> None:
        self.protocol = protocol
        self._options = options
        self._phrases = PhraseBook(seed)
        self._silences = 0
        self.operator_said: str | None = None  # Since the last question.
        self.operator_asked: str | None = None  # And not yet answered.
        self.saying_goodbye = False
        self.leaving: str | None = None  # Their wish to stop or withdraw, which outlasts a safety question.
        self.supervised = False  # Then only the operator ends a crisis hold.
        self.safety = Safety(protocol.crisis, self._phrases)
        self.agenda = Agenda(protocol)
        self.requests = Requests(protocol, self.agenda, self.safety)
        self.wish = Wish(protocol.requests)
        self.answers = Answers(protocol, options, self.agenda, self._phrases)

    @property
    def on_hold(self) -> bool:
        return self.safety.on_hold

    @property
    def question(self) -> str | None:
        return self.agenda.question

    @property
    def standing_question(self) -> str | None:
        return self.operator_asked or self.wish.question or self.safety.question or self.question

    @property
    def expects_short_answer(self) -> bool:
        """The standing question asks for a yes, a no or an option. Never a question about safety."""
        is_closed = self.agenda.awaits_branch or self.agenda.items or self.wish.question
        return bool(is_closed) and not (self.safety.is_active or self.operator_asked or self.requests.is_waiting)

    @property
    def open_questions(self) -> tuple[str, ...]:
        """Any line of the operator's may be one, as people in a hurry leave the question mark out."""
        own = (None,) if self.on_hold or self.wish.question else (self.question, self.requests.rephrased)
        return tuple(filter(None, (*((self.safety.question,) if self.safety.question else own), self.operator_said)))

    def begin(self) -> Move:
        opening = self.protocol.opening
        return Move("next_question", "the interview begins", self.agenda.next(), remarks=opening, whole=True)

    def asked(self, prompt: Prompt) -> None:
        if prompt.kind != "missed":
            self.operator_said = self.operator_asked = None
        if prompt.kind == "safety":
            return self.safety.asked()
        if prompt.kind == "confirm":
            self.safety.asked(False)
        for part in (self.agenda, self.requests, self.wish, self.answers):
            part.asked(prompt)

    def follow_recording(self, question: str | None, new_topic: bool) -> None:
        """In replay someone else asks the questions, and goes on whatever this policy would have done."""
        self.safety.reset()
        self.leaving, self.answers.retries = None, 0
        self._drop_requests()
        self.agenda.follow_recording(question, new_topic)

    def aside(self, line: str) -> None:
        """The operator has said this."""
        self.operator_said = line
        if "?" in line:
            self.operator_asked, self.wish.question = line, None
            self.safety.asked(False)  # What comes next answers the operator.

    def empathised(self) -> None:
        self.answers.empathy_run += 1

    def spend(self, seconds: float) -> None:
        """Time that was given to someone's safety, or that they asked for, is not taken from their interview."""
        if not (self.safety.is_active or self.requests.is_waiting):
            self.agenda.budget.spend(seconds, on_item=self.agenda.items is not None)

    def query(self, text: str) -> Query:
        if self.safety.is_active or self.operator_asked or self.wish.request:
            return Query(self.standing_question, text)
        return self.agenda.query(text, self.standing_question, self.requests.is_waiting)

    def asking(self, text: str, risk: Risk, findings: Findings) -> Asking | None:
        """An option's own words are an answer, whatever they look like."""
        items = None if self.safety.is_active or self.wish.request else self.agenda.items
        return None if items and items.named_in(text) is not None else request_in(text, risk, findings.meaning)

    def is_ordinary(self, text: str, risk: Risk, findings: Findings) -> bool:
        """Whether this turn is an answer, with no risk about it."""
        asking = self.asking(text, risk, findings)
        is_answer = spoken_words(text) and (not asking or asking.also_answers) and intent_of(text) != "continue"
        is_busy = self.safety.is_active or self.saying_goodbye or self.wish.request
        return risk.is_checked and risk.level == "none" and bool(is_answer) and not is_busy

    def is_urgent(self, text: str, risk: Risk) -> bool:
        """Whether this turn may cut short even a line that is said whole."""
        asking = request_in(text, risk)
        return bool(asking and asking.request in LEAVING and not self.saying_goodbye) or self.safety.escalates(risk)

    def answer(
        self,
        text: str,
        instance_text: str,
        opportunity: Opportunity | None,
        risk: Risk,
        findings: Findings | None = None,
    ) -> Move:
        """`opportunity` and `findings` are None when the models failed."""
        findings = findings or Findings()
        asking = self.asking(text, risk, findings)
        turn = Turn(text, instance_text, opportunity, risk, findings, asking, bool(self.operator_asked))
        self._silences, self.operator_asked = 0, None
        if asking and asking.request == "withdraw" and (asking.is_plain or self.saying_goodbye):
            self.leaving = ASKED_TO_WITHDRAW
        if risk.level != "none" or not risk.is_checked:
            self.agenda.leave_alone()
        # An item's answer is kept even if it also tells of risk.
        is_free = not (self.safety.is_active or self.saying_goodbye or self.wish.request or turn.is_to_operator)
        chosen = self.answers.choice_in(turn) if is_free else None
        move = self._for_safety(turn) or self.answers.check_safety(chosen, self.safety)
        if move and move.is_for_safety:
            self._drop_requests()
        if move and self.saying_goodbye and move.action != "close":
            self.saying_goodbye, self.agenda.held_back = False, self.agenda.closing
        if self.saying_goodbye and not move:
            return self.end("the interview was already closing")
        move = move or self._for_request(turn, chosen is not None)
        if not move and self.leaving:
            return self.end(self.leaving)
        if not move and findings.language:
            return self.answers.not_english(findings.language)
        if not move:
            move = self.answers.take(turn, chosen, may_probe=not self.safety.has_held)
            move = self.requests.add_to(move, asking.request) if asking else move
        return replace(move, scored=chosen.answer) if chosen else move

    def silence(self) -> Move:
        """A gentle prompt first, then the next question; in the end, goodbye."""
        if self.safety.is_active:
            self.wish.drop()
            return self.safety.silence() or self.end("nobody answered after the crisis script")
        if self.wish.request and not self.wish.was_put_again:
            return self.wish.put()
        if self.wish.request or self.requests.is_waiting:
            return Move("wait", "they have not come back", None, remarks=(self.protocol.requests.pausing,))
        self._silences += 1
        if self._silences >= 2 * self._options.silent_questions_to_close:
            return self.end("nobody answered")
        if self._silences % 2:
            remarks = (self._phrases.any(self.protocol.silence_prompts),)
            return Move("repeat", "silence", self.agenda.again(), remarks=remarks)
        return self._go_on("silence", None)

    def resume(self, reason: str = "the participant chose to go on") -> Move:
        """Leave the crisis hold, and with it the topic that led there."""
        self.safety.reset()
        self._drop_requests()
        return self._go_on(reason, self.protocol.crisis.resume)

    def ask_to_resume(self) -> Move:
        if not self.supervised:
            return self.resume()
        self.safety.asked_to_go_on = True
        reason = "the participant asked to go on, which is the operator's to decide"
        return Move("crisis", reason, None, remarks=(self.protocol.crisis.wait_for_operator,))

    def take_up(self) -> Move | None:
        """After a pause."""
        self._silences = 0
        self._drop_requests()
        if self.safety.is_active:
            return self.safety.ask_again("the pause is over")
        return Move("repeat", "the pause is over", self.agenda.again())

    def end(self, reason: str) -> Move:
        closing = self.protocol.crisis.closing if self.safety.is_active else self.protocol.closing
        if reason == ASKED_TO_WITHDRAW:
            closing = (self.protocol.withdrawing, *(closing if self.safety.is_active else ()))
        return Move("close", reason, Prompt("closing", closing), early=True, shows_help=self.safety.is_active)

    def obey(self, button: str | None) -> Move | None:
        if button == "repeat" and self.wish.request:
            return self.wish.put()
        if button:
            self._drop_requests()
        if button == "repeat":
            reason = "the participant asked to hear it again"
            return self.safety.repeat(reason) if self.safety.is_active else self.requests.meet(Asking("repeat"), False)
        if button == "continue" and self.on_hold:
            self.leaving = None
            return self.ask_to_resume()
        if button == "back" and not self.safety.is_active:
            return self.answers.change_item("", self.safety)
        return self._pass() if button == "skip" else None

    def _pass(self) -> Move:
        safety, items = self.safety, self.agenda.items
        if safety.is_checking:
            safety.dismiss()
            move = self._go_on("the participant passed on the safety question", self.protocol.crisis.after_pass)
            return replace(move, alert="declined", shows_help=True)
        if safety.question:
            return safety.guide("the participant passed on the question about danger")
        if safety.on_hold:
            return self.ask_to_resume()
        move = self._go_on("the participant asked to skip", self._phrases.any(self.protocol.requests.passed))
        return replace(move, scored=items.unanswered()) if items and not items.is_answered else move

    def _leave(self, wish: str | None) -> Move:
        self.leaving = ASKED_TO_WITHDRAW if wish == "withdraw" else self.leaving or ASKED_TO_STOP
        self._drop_requests()
        return self.end(self.leaving)

    def _drop_requests(self) -> None:
        self.requests.is_waiting = False
        self.wish.drop()

    def _for_leaving(self, turn: Turn) -> Move | None:
        was_pending, outcome = self.wish.request is not None, self.wish.hear(turn)
        if outcome is Outcome.LEAVE:
            return self._leave(self.wish.request)
        if outcome is Outcome.ASK:
            return self.wish.put(*(self.requests.inform(turn.request) if turn.request else ()))
        self.wish.drop()
        reason, remarks = "the participant chose to stay", (self.protocol.requests.going_on,)
        if was_pending and self.safety.is_active:
            choice = Move("crisis", reason, None, remarks=(self.protocol.crisis.choice,))
            return self.safety.ask_again(reason) or choice
        stay = outcome is Outcome.STAY
        return Move("repeat", reason, self.agenda.again(), remarks=remarks, for_request=True) if stay else None

    def _for_safety(self, turn: Turn) -> Move | None:
        safety, text, risk, asking = self.safety, turn.text, turn.risk, turn.asking
        is_plain = bool(asking and asking.is_plain)
        if self.saying_goodbye and safety.is_active and not safety.escalates(risk):
            return None
        if risk.level == "clear" and not safety.on_hold:
            self.operator_said = None
            hold = safety.hold(risk.describe(), risk.danger)
            return self._leave(turn.request) if is_plain and turn.request in LEAVING else hold
        if not safety.is_active:
            return safety.check(text, risk) if risk.level == "unsure" and not is_plain else None
        if move := self._request_in_safety(turn):
            return move
        if safety.on_hold:
            return safety.answer_in_hold(text, risk, operator_is_talking=bool(self.operator_said and self.supervised))
        if not safety.question or (not words(text) and safety.may_ask_again()):
            return safety.ask_again("the safety question has not been answered")
        if not is_clear_no(text, risk):
            return safety.hold("no clear no to the safety question", None)
        safety.dismiss()
        prompt, thanks = self.agenda.again(), self.protocol.crisis.after_no
        remarks = thanks if prompt.kind == "again" or self.agenda.held_back else thanks[:1]
        asides = self.requests.inform(turn.request) if turn.request else ()
        move = Move("repeat", "a clear no to the safety question", prompt, remarks=remarks, asides=asides)
        return self.end(self.leaving) if self.leaving else move

    def _request_in_safety(self, turn: Turn) -> Move | None:
        """A request that may also be a yes, or tell of risk, never stands in for the answer to a safety question."""
        asking, risk = turn.asking, turn.risk
        is_calm = risk.level == "none" and not (self.safety.question and says_yes(turn.text))
        goes_on = intent_of(turn.text) == "continue" or (is_calm and asks_to_continue(turn.text) and not asking)
        if goes_on and self.on_hold:
            return self.obey("continue")
        if self.safety.is_checking and turn.request in ("privacy", "identity") and is_clear_no(turn.text, risk):
            return None
        if not (asking and asking.is_plain):
            may_answer = self.safety.question and (says_yes(turn.text) or (asking and asking.also_answers))
            if risk.level == "clear" or may_answer or (self.wish.request and risk.level != "none"):
                return None
        if move := self._for_leaving(turn):
            return move
        if asking and asking.request == "pass":
            return self._pass() if not asking.also_answers else None
        return self.requests.meet_in_safety(asking) if asking else None

    def _for_request(self, turn: Turn, is_scored: bool) -> Move | None:
        asking, requests = turn.asking, self.requests
        if move := self._for_leaving(turn):
            return move
        if requests.is_waiting and (move := requests.come_back(turn, is_scored)):
            return move
        if not asking:
            return None
        if asking.request == "correction" and self.agenda.is_summing_up:
            return None
        if asking.request == "correction" and (move := self.answers.change_item(turn.text, self.safety)):
            return move
        if asking.request == "pass":
            return None if is_scored or (asking.also_answers and not self.agenda.items) else self._pass()
        also_answers = is_scored if self.agenda.items else asking.also_answers
        return requests.meet(replace(asking, also_answers=also_answers), turn.findings.is_aside)

    def _go_on(self, reason: str, remark: str | None) -> Move:
        return self.end(self.leaving) if self.leaving else self.answers.go_on(reason, remark)
