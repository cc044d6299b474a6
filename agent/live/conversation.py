"""Takes turns with a participant: listens, decides, speaks, and logs what was really heard."""

import asyncio
import threading

from agent.interviewer import Decision, Interviewer, Turn
from agent.live.backchannels import murmur_along
from agent.live.floor import Floor, Show
from agent.live.listener import Heard, Listener
from agent.live.speech import Loudspeaker, Progress, Speech
from agent.live.workers import Workers, cancel
from agent.models import Models
from agent.records.log import InterviewLog
from agent.settings import Settings
from agent.turn_machine import SilenceElapsed
from dialogue.policy import Move, Prompt
from dialogue.protocol import Protocol
from dialogue.replies.composer import Reflection
from dialogue.risk.rules import broken_rule
from perception.arrays import Floats

DECIDE_DEADLINE_S = 90.0
ASKED_SHARE = 0.6  # Whoever breaks in after this much of a question is answering it.


class Conversation:
    def __init__(
        self,
        models: Models,
        workers: Workers,
        settings: Settings,
        protocol: Protocol,
        log: InterviewLog,
        loudspeaker: Loudspeaker,
        show: Show,
    ) -> None:
        self._workers = workers
        self._settings = settings
        self._protocol = protocol
        self._log = log
        self._show = show
        self._interviewer = Interviewer(models, settings, protocol, log)
        self._policy = self._interviewer.policy
        self._go_on = asyncio.Event()
        self._deciding: asyncio.Future[Decision] | None = None
        self._reading: asyncio.Future[None] | None = None
        self.listener = Listener(models, workers, settings, log, self._on_words)
        self._floor = Floor(self.listener, settings.turns, log, show, lambda: self._policy.question)
        self._speech = Speech(models, workers, log, loudspeaker, self.listener, self._floor, show)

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
        if self._floor.in_hand:
            self._settle_unanswered(await self._decide(self._floor.in_hand))
        while not self.listener.heard.empty():
            heard = self.listener.heard.get_nowait()
            if isinstance(heard, Heard) and heard.turn.text and self._floor.accept(heard):
                self._settle_unanswered(await self._decide(heard))

    async def _hear_parting_words(self) -> Decision | None:
        """Risk that is told over the goodbye reopens the interview."""
        self._floor.yields = 0
        while self._floor.is_taken:
            heard = await self.listener.heard.get()
            self._floor.yields += 1
            if isinstance(heard, Heard) and heard.turn.text and self._floor.accept(heard):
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
        self._settle(decision, Progress())

    async def _next_move(self, interruption: Heard | None) -> tuple[Move, Decision | None]:
        self._floor.yields = self._floor.yields + 1 if interruption else 0
        self.listener.machine.more_is_likely = bool(interruption) or self._policy.on_hold
        heard = interruption or await self._listen()
        if heard is None:
            return self._policy.resume(), None
        if isinstance(heard, SilenceElapsed):
            return self._policy.silence(), None
        self._speech.set_state("thinking")
        decision = await self._decide(heard)
        return decision.move, decision

    async def _decide(self, heard: Heard) -> Decision:
        """Shielded, so that a turn being decided when the interview ends is finished by `settle_the_rest`."""
        self._deciding = self._deciding or self._workers.decisions.run(self._interviewer.decide, heard.turn)
        decision = await asyncio.wait_for(asyncio.shield(self._deciding), DECIDE_DEADLINE_S)
        self._deciding = self._floor.in_hand = None
        decision.record.timings_ms["transcribe"] = heard.transcribe_ms
        if decision.record.risk is None:
            self._show_resources()  # An answer that could not be checked is not known to be safe.
        return decision

    async def _listen(self) -> Heard | SilenceElapsed | None:
        """None when the participant chooses to go on after the crisis script."""
        rules = self._settings.interview
        self._speech.set_state("listening")
        patience_s = rules.crisis_hold_s if self._policy.on_hold else rules.silence_s
        give_up_s = self.listener.machine.now_s + patience_s
        phrases = () if self._policy.on_hold or self._floor.room_echoes else self._protocol.backchannels
        murmuring = asyncio.create_task(
            murmur_along(
                self.listener,
                self._speech,
                self._workers.decisions,
                self._interviewer.is_safe,
                phrases,
                rules.backchannel_s,
            )
        )
        try:
            while True:
                self.listener.machine.await_answer(max(give_up_s - self.listener.machine.now_s, 1.0))
                heard = await self.listener.next_heard(unless=self._go_on)
                if not isinstance(heard, Heard) or self._floor.accept(heard):
                    self.listener.machine.await_answer(None)
                    return heard
        finally:
            await cancel(murmuring)

    async def _perform(self, move: Move, decision: Decision | None) -> Heard | None:
        """Say a move. Returns the turn that the participant took before it was finished, if they did."""
        progress = Progress()
        self._go_on.clear()
        if move.action == "crisis":
            self._show_resources()
        self._show({"type": "hold", "on": self._policy.on_hold})
        try:
            if decision and move.empathy:
                await self._empathise(decision, progress)
            # The opening's disclosure and the crisis script are always said whole.
            must_finish = move.remarks == self._protocol.crisis.script or not self._floor.lines
            for remark in move.remarks:
                await self._speech.say(remark, progress, must_finish=must_finish)
        finally:
            if decision:
                self._settle(decision, progress)
        await asyncio.to_thread(self._log.sync)
        if move.prompt and not progress.interruption:
            await self._ask(move.prompt, progress)
        return progress.interruption

    async def _ask(self, prompt: Prompt, progress: Progress) -> None:
        for line in prompt.lines:
            await self._speech.say(line, progress, must_finish=prompt.kind == "closing", is_question="?" in line)
        answer = progress.interruption
        # A "yes" to a question about harm must be read with that question, however early it comes.
        begun = progress.last_share > 0
        tells_of_harm = answer and begun and broken_rule(prompt.lines[-1], answer.turn.text)
        if not answer or progress.last_share >= ASKED_SHARE or tells_of_harm:
            self._policy.asked(prompt)
            if prompt.kind == "main":
                self._interviewer.new_instance()

    async def _empathise(self, decision: Decision, progress: Progress) -> None:
        assert decision.move.empathy
        lead_in, leading = decision.move.empathy.lead_in, self._settings.reply.lead_in
        abandoned = threading.Event()
        writing = asyncio.create_task(self._reflect_aloud(decision, abandoned))
        try:
            if leading:
                await self._speech.say(lead_in, progress)
                if progress.interruption:
                    return
            reflection, samples = None, None
            try:
                reflection, samples = await asyncio.wait_for(writing, self._settings.reply.deadline_s)
            except TimeoutError:
                self._log.event("fault", stage="generate", turn=decision.record.turn, error="past the deadline")
            self._interviewer.adopt(decision, reflection)
            if reflection and reflection.sentence:
                await self._speech.perform(reflection.sentence, samples, progress)
            elif leading:
                await self._speech.give_way(progress)
            else:
                await self._speech.say(lead_in, progress)
            # Whoever breaks in is still telling the same story, and its rest must be judged with its beginning.
            if not progress.interruption:
                self._interviewer.empathised()
                self._interviewer.new_instance()
        finally:
            abandoned.set()
            await cancel(writing)

    async def _reflect_aloud(
        self, decision: Decision, abandoned: threading.Event
    ) -> tuple[Reflection | None, Floats | None]:
        """The sentence is written and synthesised while the lead-in plays."""
        reflection = await self._workers.replies.run(self._interviewer.reflect, decision, abandoned.is_set)
        sentence = reflection and reflection.sentence
        return reflection, await self._speech.synthesise(sentence, keep=False) if sentence else None

    def _settle(self, decision: Decision, progress: Progress) -> None:
        record = decision.record
        if record.reply:
            record.reply.heard = " ".join(filter(None, progress.heard))
        if progress.first_audio_s is not None and record.end_s is not None:
            record.timings_ms["first_audio"] = round(1000 * (progress.first_audio_s - record.end_s))
        self._log.settle(record)

    def _show_resources(self) -> None:
        self._show({"type": "resources", "items": [item.model_dump() for item in self._protocol.crisis.resources]})

    def _on_words(self, turn: Turn) -> None:
        self._show({"type": "caption", "speaker": "you", "text": turn.text, "final": False})
        if self._reading is None or self._reading.done():
            self._reading = self._workers.decisions.run(self._interviewer.read_ahead, turn)
