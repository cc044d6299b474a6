"""Says an empathetic reply: its lead-in at once, and the sentence that was written meanwhile."""

import asyncio
import threading

from agent.interviewer import Decision, Interviewer
from agent.live.speech import Progress, Speech
from agent.live.workers import Worker, cancel
from agent.models.voice import Clip
from agent.records.log import InterviewLog
from agent.settings.schema import ReplySettings
from dialogue.replies.composer import Reflection


class Replier:
    """`pause_s` is the least silence after the first phrase, so that a study's arms cannot be told by their pace."""

    def __init__(
        self,
        interviewer: Interviewer,
        speech: Speech,
        worker: Worker,
        settings: ReplySettings,
        log: InterviewLog,
        pause_s: float,
    ) -> None:
        self._interviewer = interviewer
        self._speech = speech
        self._worker = worker
        self._settings = settings
        self._log = log
        self._pause_s = pause_s

    async def reply(self, decision: Decision, progress: Progress) -> None:
        """Where empathy is withheld, a plain phrase takes the same path, so that nothing else differs."""
        move, record, loop = decision.move, decision.record, asyncio.get_running_loop()
        lead_in = move.empathy.lead_in if move.empathy else move.remarks[0]
        is_fixed = not record.reply or record.reply.source != "operator"
        abandoned = threading.Event()
        writing = asyncio.create_task(self._reflect_aloud(decision, abandoned))
        try:
            if self._settings.lead_in:
                await self._speech.say(lead_in, progress, keep=is_fixed)
                if progress.interruption:
                    return
            silent_since_s, reflection, clip = loop.time(), None, None
            try:
                reflection, clip = await asyncio.wait_for(writing, self._settings.deadline_s)
            except TimeoutError:
                self._log.event("fault", stage="generate", turn=record.turn, error="past the deadline")
            self._interviewer.adopt(decision, reflection)
            if self._settings.lead_in:
                await asyncio.sleep(max(0.0, silent_since_s + self._pause_s - loop.time()))
                record.timings_ms["pause"] = round(1000 * (loop.time() - silent_since_s))
            if reflection and reflection.sentence:
                await self._speech.perform(reflection.sentence, clip, progress)
            elif self._settings.lead_in:
                await self._speech.give_way(progress)
            else:
                await self._speech.say(lead_in, progress, keep=is_fixed)
            # Whoever breaks in is still telling the same story, and its rest must be judged with its beginning.
            if not progress.interruption:
                self._log.event("empathy", turn=record.turn, withheld=move.withheld)
                self._interviewer.empathised()
                self._interviewer.new_instance()
        finally:
            abandoned.set()
            await cancel(writing)

    async def _reflect_aloud(
        self, decision: Decision, abandoned: threading.Event
    ) -> tuple[Reflection | None, Clip | None]:
        if not (decision.move.empathy and decision.move.empathy.reflect):
            return None, None
        reflection = await self._worker.run(self._interviewer.reflect, decision, abandoned.is_set)
        sentence = reflection and reflection.sentence
        return reflection, await self._speech.synthesise(sentence, keep=False) if sentence else None
