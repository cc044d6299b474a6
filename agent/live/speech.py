"""Says the agent's lines: gives way when talked over, and journals what was really heard."""

import asyncio
from dataclasses import dataclass, field
from typing import Protocol

from agent.live.floor import Floor, Line, Show
from agent.live.listener import Heard, Listener
from agent.live.workers import Workers
from agent.models import Models
from agent.records.log import InterviewLog
from perception.arrays import Floats

VOICE_DEADLINE_S = 30.0
READING_WORDS_PER_S = 3
BARGE_IN_POLL_S = 0.04
RESUME_EARLIER_S = 0.4
NEARLY_DONE_S = 0.4
BACKCHANNEL_VOLUME = 0.5


class Loudspeaker(Protocol):
    @property
    def played_share(self) -> float: ...

    async def play(self, samples: Floats) -> None: ...


@dataclass
class Progress:
    """How far a move has got."""

    heard: list[str] = field(default_factory=list)
    last_share: float = 0.0  # Of the last line that it tried to say.
    first_audio_s: float | None = None
    interruption: Heard | None = None


class Speech:
    def __init__(
        self,
        models: Models,
        workers: Workers,
        log: InterviewLog,
        loudspeaker: Loudspeaker,
        listener: Listener,
        floor: Floor,
        show: Show,
    ) -> None:
        self._models = models
        self._workers = workers
        self._log = log
        self._loudspeaker = loudspeaker
        self._listener = listener
        self._floor = floor
        self._show = show

    def set_state(self, state: str) -> None:
        self._listener.watching = state == "listening"
        self._show({"type": "state", "state": state})

    async def synthesise(self, text: str, keep: bool = True) -> Floats | None:
        """None if the voice fails."""
        if (samples := self._models.voice.kept(text)) is not None:
            return samples
        try:
            speaking = self._workers.voice.run(self._models.voice.speak, text, keep)
            return await asyncio.wait_for(speaking, VOICE_DEADLINE_S)
        except Exception as error:
            self._log.event("fault", stage="voice", error=repr(error))
            return None

    async def say(self, text: str, progress: Progress, must_finish: bool = False, is_question: bool = False) -> None:
        """For a fixed phrase."""
        progress.last_share = 0.0
        if not progress.interruption:
            await self.perform(text, await self.synthesise(text), progress, must_finish, is_question)

    async def perform(
        self,
        text: str,
        samples: Floats | None,
        progress: Progress,
        must_finish: bool = False,
        is_question: bool = False,
    ) -> None:
        progress.last_share = 0.0
        if not must_finish and await self.give_way(progress):
            return
        machine = self._listener.machine
        start_s = machine.now_s
        if progress.first_audio_s is None:
            progress.first_audio_s = start_s
        self._show({"type": "caption", "speaker": "agent", "text": text, "final": True})
        try:
            if samples is None:
                self.set_state("speaking")
                self._floor.lines.append(Line(text, is_question, start_s, start_s))
                await asyncio.sleep(len(text.split()) / READING_WORDS_PER_S)  # The caption stands in for the voice.
                return
            while not await self._play(Line(text, is_question, machine.now_s), samples, progress, must_finish):
                self._log.event("barge_in", time_s=round(machine.now_s, 3), text=text)
                if progress.interruption or await self.give_way(progress):
                    return
                self._floor.stopped_for_nothing()
        finally:
            heard = " ".join(text.split()[: int(progress.last_share * len(text.split()))])
            progress.heard.append(heard)
            end_s = self._floor.lines[-1].end_s
            self._log.event("played", start_s=round(start_s, 3), end_s=round(end_s, 3), text=text, heard=heard)

    async def murmur(self, text: str, samples: Floats) -> None:
        """A backchannel: soft, uncaptioned, and taking no turn."""
        self._log.event("backchannel", time_s=round(self._listener.machine.now_s, 3), text=text)
        await self._loudspeaker.play(BACKCHANNEL_VOLUME * samples)

    async def give_way(self, progress: Progress) -> bool:
        """Wait out whatever the participant is saying. True if it was a turn."""
        while not progress.interruption and self._floor.is_taken:
            self.set_state("listening")
            progress.interruption = await self._floor.next_turn()
        return progress.interruption is not None

    async def _play(self, line: Line, samples: Floats, progress: Progress, must_finish: bool) -> bool:
        """From a little before where it last stopped. False if it was stopped again."""
        machine, rate = self._listener.machine, self._models.voice.sample_rate
        start = max(0, int(progress.last_share * len(samples) - RESUME_EARLIER_S * rate))
        self._floor.lines.append(line)
        self.set_state("speaking")
        machine.agent_speaking = True
        playing = asyncio.create_task(self._loudspeaker.play(samples[start:]))
        try:
            while not (await asyncio.wait([playing], timeout=BARGE_IN_POLL_S))[0]:
                left_s = (1 - self._loudspeaker.played_share) * (len(samples) - start) / rate
                if must_finish or left_s < NEARLY_DONE_S:
                    continue
                if not self._listener.heard.empty():
                    progress.interruption = await self._floor.next_turn()
                if progress.interruption or self._floor.is_contested:
                    return False
            playing.result()
            return True
        finally:
            playing.cancel()
            machine.agent_speaking, line.end_s = False, machine.now_s
            share = (start + self._loudspeaker.played_share * (len(samples) - start)) / len(samples)
            progress.last_share = max(progress.last_share, share)
            await asyncio.gather(playing, return_exceptions=True)
