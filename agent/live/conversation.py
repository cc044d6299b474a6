"""Takes turns with a participant: listens, decides, speaks, and logs what was really heard."""

import asyncio

from agent.interview.segmenter import SilenceElapsed
from agent.interviewer import Decision, Interviewer, Turn
from agent.live.backchannels import murmur_along
from agent.live.controls import Controls
from agent.live.expression import expression_for
from agent.live.floor import Floor, Show
from agent.live.judge import Judge
from agent.live.listener import Heard, Listener
from agent.live.recorder import Recorder
from agent.live.replies import Replier
from agent.live.speech import Loudspeaker, Progress, Speech
from agent.live.workers import Workers, cancel
from agent.models.loader import Models
from agent.records.log import InterviewLog
from agent.settings.schema import Settings
from dialogue.arms import Condition
from dialogue.policy import Move, Prompt
from dialogue.protocol import Protocol
from dialogue.risk.rules import broken_rule

ASKED_SHARE = 0.6  # Whoever breaks in after this much of a question is answering it.
LAST_TURNS_POLL_S = 0.05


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
        controls: Controls,
        condition: Condition | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self._workers = workers
        self._settings = settings
        self._protocol = protocol
        self._log = log
        self._show = show
        self._controls = controls
        self._recorder = recorder
        self._interviewer = Interviewer(models, settings, protocol, log, condition)
        self._policy = self._interviewer.policy
        self._topic_number = 0
        self._reading: asyncio.Future[None] | None = None
        self._judge = Judge(self._interviewer, workers.decisions, settings, log, controls)
        self.listener = Listener(models, workers, settings, log, self._on_words, recorder)
        self._floor = Floor(self.listener, settings.turns, log, show, lambda: self._policy.question)
        self._speech = Speech(
            models, workers, log, loudspeaker, self.listener, self._floor, show, controls, recorder, self._policy.aside
        )
        pause_s = settings.study.equal_pause_s if condition else 0.0
        self._replier = Replier(self._interviewer, self._speech, workers.replies, settings.reply, log, pause_s)

    @property
    def on_hold(self) -> bool:
        return self._policy.on_hold

    async def run(self) -> str:
        """Returns why the interview closed. However it ends, call `hear_out`."""
        move, decision, how = self._policy.begin(), None, ""
        while True:
            if not self._policy.saying_goodbye:
                how = move.reason if move.early else "completed"
            if decision is None:
                self._log.event("move", action=move.action, reason=move.reason)
            interruption = await self._perform(move, decision)
            if interruption or not self._policy.saying_goodbye:
                move, decision = await self._next_move(interruption)
            elif alarm := await self._hear_parting_words():
                move, decision = alarm.move, alarm
            else:
                return how

    async def hear_out(self, listening: "asyncio.Task[None]") -> None:
        """Stop the listener, whose task this is. The last words get their line too, and their risk check."""
        finishing = asyncio.create_task(self.listener.finish())
        try:
            while not (await asyncio.wait([listening], timeout=LAST_TURNS_POLL_S))[0]:
                await self.settle_the_rest()
            await self.settle_the_rest()
        finally:
            await cancel(finishing)

    async def settle_the_rest(self) -> None:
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
        heard: Heard | SilenceElapsed | Move | None = interruption
        while heard is None:
            heard = await self._listen() or await self._obey_controls()
        self._offer_buttons(False)
        if isinstance(heard, Move):
            return heard, None
        if isinstance(heard, SilenceElapsed):
            return self._policy.silence(), None
        self._speech.set_state("thinking")
        decision = await self._decide(heard)
        return decision.move, decision

    async def _obey_controls(self) -> Heard | Move | None:
        """None goes back to listening, with the patience for silence renewed."""
        controls, policy, progress = self._controls, self._policy, Progress()
        controls.typing, policy.supervised = False, controls.supervised
        if controls.pauses:
            if await self._speech.wait_out_pause(progress):
                return progress.interruption
            return None if policy.on_hold else policy.take_up()
        await self._speech.say_asides()
        by, controls.go_on = controls.go_on, None
        if by and policy.on_hold:
            return policy.resume("the operator chose to go on") if by == "operator" else policy.ask_to_resume()
        return policy.obey(controls.take_pressed())

    async def _decide(self, heard: Heard) -> Decision:
        decision = await self._judge.decide(heard.turn)
        self._floor.in_hand = None
        decision.record.timings_ms["transcribe"] = heard.transcribe_ms
        if self._recorder:
            self._recorder.keep_signals(decision.record.turn, heard.turn.signals)
        if decision.record.risk is None:
            self._show_resources()  # An answer that could not be checked is not known to be safe.
        elif decision.record.risk.present:
            self._controls.go_on = None  # Whoever asked for that had not heard this.
        return decision

    async def _listen(self) -> Heard | SilenceElapsed | None:
        """None when the controls need attention."""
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
                heard = await self.listener.next_heard(unless=lambda: self._controls.need_attention)
                if not isinstance(heard, Heard) or self._floor.accept(heard):
                    self.listener.machine.await_answer(None)
                    return heard
        finally:
            await cancel(murmuring)

    async def _perform(self, move: Move, decision: Decision | None) -> Heard | None:
        """Say a move. Returns the turn that the participant took before it was finished, if they did."""
        progress = Progress(is_script=move.remarks == self._protocol.crisis.script)
        if move.action == "crisis":
            self._show_resources()
        self._show({"type": "hold", "on": self._policy.on_hold, "supervised": self._controls.supervised})
        self._show({"type": "expression", "name": expression_for(move, self._policy.on_hold)})
        try:
            if decision and (move.empathy or move.withheld):
                await self._replier.reply(decision, progress)
            else:
                # The opening's disclosure and the crisis script are always said whole.
                must_finish = progress.is_script or not self._floor.lines
                for remark in move.remarks:
                    await self._speech.say(remark, progress, must_finish=must_finish)
        finally:
            if decision:
                self._settle(decision, progress)
        await asyncio.to_thread(self._log.sync)
        if not move.prompt or progress.interruption:
            return progress.interruption
        # A line that the operator sent during the answer belongs before the next question.
        asks = any("?" in line for line in self._controls.asides) and not self._controls.pauses
        await self._speech.say_asides()
        if asks and self._policy.operator_asked:
            self._policy.hold_back(move.prompt)
        else:
            await self._ask(move.prompt, progress)
        return progress.interruption

    async def _ask(self, prompt: Prompt, progress: Progress) -> None:
        self._policy.saying_goodbye = prompt.kind == "closing"
        if prompt.topic is not None:
            self._topic_number = prompt.topic + 1
            self._show({"type": "expression", "name": "neutral"})
        for number, line in enumerate(prompt.lines, 1):
            self._offer_buttons(number == len(prompt.lines) and prompt.kind != "closing")
            await self._speech.say(line, progress, must_finish=prompt.kind == "closing", is_question="?" in line)
        answer = progress.interruption
        # A "yes" to a question about harm must be read with that question, however early it comes.
        begun = progress.heard_share > 0
        tells_of_harm = answer and begun and broken_rule(prompt.lines[-1], answer.turn.text)
        if not answer or progress.heard_share >= ASKED_SHARE or tells_of_harm or (begun and answer.turn.typed):
            self._policy.asked(prompt)
            self._log.event("asked", kind=prompt.kind, text=prompt.lines[-1])
            if prompt.kind == "main":
                self._interviewer.new_instance()

    def _offer_buttons(self, offered: bool) -> None:
        """Skip and Repeat, which mean something only while a question stands."""
        self._controls.question_is_open = offered
        total = len(self._protocol.topics)
        self._show({"type": "question", "open": offered, "number": self._topic_number, "total": total})

    def _settle(self, decision: Decision, progress: Progress) -> None:
        record = decision.record
        if record.reply:
            record.reply.heard = " ".join(filter(None, progress.heard))
        if progress.first_audio_s is not None and record.end_s is not None and not record.typed:
            record.timings_ms["first_audio"] = round(1000 * (progress.first_audio_s - record.end_s))
        self._log.settle(record)

    def _show_resources(self) -> None:
        self._show({"type": "resources"})  # The page has had the list since its greeting.

    def _on_words(self, turn: Turn) -> None:
        self._show({"type": "caption", "speaker": "you", "text": turn.text, "final": False})
        self._controls.choose(None, None)  # These words must not wait for the wizard: they may tell of risk.
        if self._reading is None or self._reading.done():
            self._reading = self._workers.decisions.run(self._interviewer.read_ahead, turn)
