"""Takes turns with a participant: listens, decides, speaks, and logs what was really heard."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from typing import Protocol as Interface

from agent.interviewer import Decision, Interviewer
from agent.live.listener import Heard, Listener
from agent.live.workers import Workers
from agent.models import Models
from agent.records.log import InterviewLog
from agent.settings import Settings
from agent.turn_machine import SilenceElapsed
from dialogue.intents import is_backchannel, is_echo
from dialogue.policy import Move
from dialogue.protocol import Protocol
from dialogue.risk.rules import broken_rule
from perception.arrays import Floats

ECHO_TAIL_S = 0.3
AUDIBLE_ANSWER_S = 0.8  # Wordless sound shorter than this is a cough, not an answer that was missed.
MAX_YIELDS = 3  # Or a television in the room would keep the agent silent for ever.
VOICE_DEADLINE_S = 30.0
DECIDE_DEADLINE_S = 90.0
READING_WORDS_PER_S = 3


class Loudspeaker(Interface):
    @property
    def played_share(self) -> float: ...

    async def play(self, samples: Floats) -> None: ...


@dataclass
class _Spoken:
    text: str
    is_question: bool
    start_s: float
    end_s: float = float("inf")


@dataclass
class _Progress:
    """How far a move has got."""

    heard: list[str] = field(default_factory=list)
    first_audio_s: float | None = None
    interruption: Heard | None = None


class Conversation:
    def __init__(
        self,
        models: Models,
        workers: Workers,
        settings: Settings,
        protocol: Protocol,
        log: InterviewLog,
        loudspeaker: Loudspeaker,
        show: Callable[[dict[str, Any]], None],
    ) -> None:
        self._models = models
        self._workers = workers
        self._settings = settings
        self._protocol = protocol
        self._log = log
        self._loudspeaker = loudspeaker
        self._show = show
        self._interviewer = Interviewer(models, settings, protocol, log)
        self._policy = self._interviewer.policy
        self._spoken: deque[_Spoken] = deque(maxlen=8)
        self._go_on = asyncio.Event()
        self._yields = 0
        self._in_hand: Heard | None = None
        self._deciding: asyncio.Future[Decision] | None = None
        self.listener = Listener(models, workers, settings, log, self._caption_participant)

    def choose_to_go_on(self) -> None:
        if self._policy.on_hold:
            self._go_on.set()

    async def run(self) -> str:
        """Returns why the interview closed. However it ends, call `settle_the_rest`."""
        move, decision = self._policy.begin(), None
        while True:
            if decision is None:
                self._log.event("move", action=move.action, reason=move.reason)
            interruption = await self._perform(move, decision)
            if not (move.prompt and move.prompt.kind == "closing" and not interruption):
                move, decision = await self._next_move(interruption)
            elif alarm := await self._hear_parting_words():
                move, decision = alarm.move, alarm
            else:
                return move.reason if move.action == "close" and not move.remarks else "completed"

    async def settle_the_rest(self) -> None:
        """Once the listener has finished: the last words get their line too, and their risk check."""
        if self._in_hand:
            self._settle_unanswered(await self._decide(self._in_hand))
        while not self.listener.heard.empty():
            heard = self.listener.heard.get_nowait()
            if isinstance(heard, Heard) and heard.turn.text and self._accept(heard):
                self._settle_unanswered(await self._decide(heard))

    async def _hear_parting_words(self) -> Decision | None:
        """Risk that is told over the goodbye reopens the interview."""
        for _ in range(MAX_YIELDS):
            heard = await self.listener.heard.get() if self.listener.participant_has_floor else None
            if isinstance(heard, Heard) and heard.turn.text and self._accept(heard):
                decision = await self._decide(heard)
                if decision.record.risk and decision.record.risk.present:
                    return decision
                self._settle_unanswered(decision)
        return None

    def _settle_unanswered(self, decision: Decision) -> None:
        record = decision.record
        if record.action == "crisis":
            self._show_resources()
        else:
            record.action, record.reason, record.reply = "close", "the interview ended before a reply", None
        self._settle(decision, _Progress())

    async def _next_move(self, interruption: Heard | None) -> tuple[Move, Decision | None]:
        self._yields = self._yields + 1 if interruption else 0
        heard = interruption or await self._listen()
        if heard is None:
            return self._policy.resume(), None
        if isinstance(heard, SilenceElapsed):
            return self._policy.silence(), None
        self._set_state("thinking")
        decision = await self._decide(heard)
        return decision.move, decision

    async def _decide(self, heard: Heard) -> Decision:
        """Shielded, so that a turn being decided when the interview ends is finished by `settle_the_rest`."""
        self._deciding = self._deciding or self._workers.decisions.run(self._interviewer.decide, heard.turn)
        decision = await asyncio.wait_for(asyncio.shield(self._deciding), DECIDE_DEADLINE_S)
        self._deciding = self._in_hand = None
        decision.record.timings_ms["transcribe"] = heard.transcribe_ms
        if decision.record.risk is None:
            self._show_resources()  # An answer that could not be checked is not known to be safe.
        return decision

    async def _listen(self) -> Heard | SilenceElapsed | None:
        """None when the participant chooses to go on after the crisis script."""
        rules = self._settings.interview
        self._set_state("listening")
        patience_s = rules.crisis_hold_s if self._policy.on_hold else rules.silence_s
        give_up_s = self.listener.machine.now_s + patience_s
        while True:
            self.listener.machine.await_answer(max(give_up_s - self.listener.machine.now_s, 1.0))
            heard = await self.listener.next_heard(unless=self._go_on)
            if not isinstance(heard, Heard) or self._accept(heard):
                self.listener.machine.await_answer(None)
                return heard

    def _accept(self, heard: Heard) -> bool:
        if reason := self._reason_to_ignore(heard):
            self._log.event("ignored", start_s=heard.turn.start_s, text=heard.turn.text, reason=reason)
        else:
            self._in_hand = heard
        if heard.turn.text:
            self._show({"type": "caption", "speaker": "you", "text": "" if reason else heard.turn.text, "final": True})
        return not reason

    def _reason_to_ignore(self, heard: Heard) -> str | None:
        text, start_s, end_s = heard.turn.text, heard.turn.start_s or 0.0, heard.turn.end_s or 0.0
        overlapped = [line for line in self._spoken if line.start_s < end_s and start_s < line.end_s + ECHO_TAIL_S]
        if not text:
            missed = not heard.turn.whole or (end_s - start_s >= AUDIBLE_ANSWER_S and not overlapped)
            return None if missed else "no words"
        if not overlapped or broken_rule(self._policy.question, text):
            return None
        # An answer may borrow the question's words, but it outlasts the agent's voice, which an echo does not.
        within = end_s <= overlapped[-1].end_s + 2 * ECHO_TAIL_S
        if within and is_echo(text, " ".join(line.text for line in overlapped)):
            return "the agent's own voice"
        asked = any(line.is_question for line in overlapped)
        return "a backchannel" if (within or not asked) and is_backchannel(text, asked) else None

    async def _perform(self, move: Move, decision: Decision | None) -> Heard | None:
        """Say a move. Returns the turn that the participant took before it was finished, if they did."""
        progress = _Progress()
        self._go_on.clear()
        if move.action == "crisis":
            self._show_resources()
        self._show({"type": "hold", "on": self._policy.on_hold})
        try:
            if decision and move.empathy:
                await self._empathise(decision, progress)
            # The opening's disclosure and the crisis script are always said whole.
            must_finish = move.action == "crisis" or not self._spoken
            for remark in move.remarks:
                await self._say(remark, progress, must_finish=must_finish)
        finally:
            if decision:
                self._settle(decision, progress)
        await asyncio.to_thread(self._log.sync)
        if move.prompt:
            for line in move.prompt.lines:
                await self._say(
                    line, progress, must_finish=move.prompt.kind == "closing", is_question=line.endswith("?")
                )
            if not progress.interruption:
                self._policy.asked(move.prompt)
                if move.prompt.kind == "main":
                    self._interviewer.new_instance()
        return progress.interruption

    async def _empathise(self, decision: Decision, progress: _Progress) -> None:
        assert decision.move.empathy
        abandoned = threading.Event()
        writing = self._workers.replies.run(self._interviewer.reflect, decision, abandoned.is_set)
        try:
            await self._say(decision.move.empathy.lead_in, progress)
            if progress.interruption:
                return
            self._interviewer.empathised()
            self._interviewer.new_instance()
            try:
                reflection = await asyncio.wait_for(writing, self._settings.reply.deadline_s)
            except TimeoutError:
                self._log.event("fault", stage="generate", turn=decision.record.turn, error="past the deadline")
                return
            self._interviewer.adopt(decision, reflection)
            if reflection and reflection.sentence:
                await self._say(reflection.sentence, progress, keep=False)
        finally:
            abandoned.set()
            writing.cancel()

    async def _say(
        self, text: str, progress: _Progress, must_finish: bool = False, is_question: bool = False, keep: bool = True
    ) -> None:
        if progress.interruption:
            return
        samples = await self._synthesise(text, keep)
        while not must_finish and self._should_yield():
            self._set_state("listening")
            heard = await self.listener.heard.get()
            if isinstance(heard, Heard) and self._accept(heard):
                progress.interruption = heard
                return
        machine = self.listener.machine
        line = _Spoken(text, is_question, machine.now_s)
        self._spoken.append(line)
        if progress.first_audio_s is None:
            progress.first_audio_s = machine.now_s
        self._set_state("speaking")
        self._show({"type": "caption", "speaker": "agent", "text": text, "final": True})
        machine.agent_speaking = True
        try:
            if samples is None:
                await asyncio.sleep(len(text.split()) / READING_WORDS_PER_S)  # The caption stands in for the voice.
            else:
                await self._loudspeaker.play(samples)
        finally:
            machine.agent_speaking, line.end_s = False, machine.now_s
            share = 0.0 if samples is None else self._loudspeaker.played_share
            heard_words = " ".join(text.split()[: int(share * len(text.split()))])
            progress.heard.append(heard_words)
            self._log.event(
                "played", start_s=round(line.start_s, 3), end_s=round(line.end_s, 3), text=text, heard=heard_words
            )

    async def _synthesise(self, text: str, keep: bool) -> Floats | None:
        if (samples := self._models.voice.kept(text)) is not None:
            return samples
        try:
            return await asyncio.wait_for(
                self._workers.voice.run(self._models.voice.speak, text, keep), VOICE_DEADLINE_S
            )
        except Exception as error:
            self._log.event("fault", stage="voice", error=repr(error))
            return None

    def _settle(self, decision: Decision, progress: _Progress) -> None:
        record = decision.record
        if record.reply:
            record.reply.heard = " ".join(filter(None, progress.heard))
        if progress.first_audio_s is not None and record.end_s is not None:
            record.timings_ms["first_audio"] = round(1000 * (progress.first_audio_s - record.end_s))
        self._log.settle(record)

    def _should_yield(self) -> bool:
        """A finished turn is always checked first. Only the waiting for one is limited."""
        return not self.listener.heard.empty() or (self._yields < MAX_YIELDS and self.listener.participant_has_floor)

    def _show_resources(self) -> None:
        self._show({"type": "resources", "items": [item.model_dump() for item in self._protocol.crisis.resources]})

    def _set_state(self, state: str) -> None:
        self.listener.watching = state == "listening"
        self._show({"type": "state", "state": state})

    def _caption_participant(self, text: str) -> None:
        self._show({"type": "caption", "speaker": "you", "text": text, "final": False})
