"""Says the agent's lines: gives way when talked over, and journals what was really heard."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from agent.live.controls import Controls
from agent.live.expression import lip_shapes
from agent.live.floor import Floor, Line, Show
from agent.live.listener import Heard, Listener
from agent.live.recorder import Recorder
from agent.live.workers import Workers
from agent.models.loader import Models
from agent.models.voice import Clip
from agent.records.log import InterviewLog
from perception.arrays import Floats

READING_WORDS_PER_S = 3
BARGE_IN_POLL_S = 0.04
PAUSE_POLL_S = 0.1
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
    heard_before_pause: float = 0.0  # The same, before a pause sent that line back to its start.
    first_audio_s: float | None = None
    is_script: bool = False  # The crisis script, which not even a pause lets a later turn cut short.
    interruption: Heard | None = None

    @property
    def heard_share(self) -> float:
        return max(self.last_share, self.heard_before_pause)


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
        controls: Controls,
        recorder: Recorder | None,
        on_aside: Callable[[str], None],
    ) -> None:
        self._controls = controls
        self._recorder = recorder
        self._on_aside = on_aside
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

    async def synthesise(self, text: str, keep: bool = True) -> Clip | None:
        """None if the voice fails."""
        if (clip := self._models.voice.kept(text)) is not None:
            return clip
        try:
            speaking = self._workers.voice.run(self._models.voice.speak, text, keep)
            return await asyncio.wait_for(speaking, self._models.settings.server.model_deadline_s)
        except Exception as error:
            self._log.event("fault", stage="voice", error=repr(error))
            return None

    async def say(
        self, text: str, progress: Progress, must_finish: bool = False, is_question: bool = False, keep: bool = True
    ) -> None:
        progress.last_share = progress.heard_before_pause = 0.0
        if not progress.interruption:
            await self.perform(text, await self.synthesise(text, keep), progress, must_finish, is_question)

    async def perform(
        self, text: str, clip: Clip | None, progress: Progress, must_finish: bool = False, is_question: bool = False
    ) -> None:
        """A line that a pause stops is said again from its start."""
        progress.last_share = progress.heard_before_pause = 0.0
        if await self._is_overtaken(progress, must_finish):
            return
        with self._journalled(text, progress):
            while not await self._play(text, clip, progress, must_finish, is_question, self._is_paused):
                if self._is_paused():
                    progress.heard_before_pause = max(progress.heard_before_pause, progress.last_share)
                    progress.last_share = 0.0
                else:
                    self._log.event("barge_in", time_s=round(self._listener.machine.now_s, 3), text=text)
                    if not await self.give_way(progress):
                        self._floor.stopped_for_nothing()
                if await self._is_overtaken(progress, must_finish):
                    return

    async def say_asides(self) -> None:
        """The operator's lines, which are said whole, and in a pause too if there is anyone to hear them."""
        while self._controls.asides and not self._is_away():
            text, progress = self._controls.asides.popleft(), Progress()
            clip = await self.synthesise(text, keep=False)
            self._on_aside(text)
            with self._journalled(text, progress, by="operator"):
                await self._play(text, clip, progress, True, True, self._is_away)
            self.set_state("listening")

    async def wait_out_pause(self, progress: Progress) -> bool:
        """True if a turn comes in meanwhile: what was said just before the pause still needs its risk check."""
        while not progress.interruption and self._is_paused():
            if self._listener.heard.empty() or progress.is_script:
                await self.say_asides()
                await asyncio.sleep(PAUSE_POLL_S)
            else:
                progress.interruption = await self._floor.next_turn()
        return progress.interruption is not None

    async def murmur(self, text: str, clip: Clip) -> None:
        """A backchannel: soft, uncaptioned, and taking no turn."""
        self._log.event("backchannel", time_s=round(self._listener.machine.now_s, 3), text=text)
        await self._sound(clip._replace(samples=BACKCHANNEL_VOLUME * clip.samples), 0)

    async def give_way(self, progress: Progress) -> bool:
        """Wait out whatever the participant is saying. True if it was a turn."""
        while not progress.interruption and self._floor.is_taken:
            self.set_state("listening")
            progress.interruption = await self._floor.next_turn()
        return progress.interruption is not None

    def _is_paused(self) -> bool:
        return bool(self._controls.pauses)

    def _is_away(self) -> bool:
        return "connection" in self._controls.pauses

    async def _is_overtaken(self, progress: Progress, must_finish: bool) -> bool:
        while True:
            if await self.wait_out_pause(progress) or (not must_finish and await self.give_way(progress)):
                return True
            if not self._is_paused():
                return False

    @contextmanager
    def _journalled(self, text: str, progress: Progress, **fields: str) -> Iterator[None]:
        start_s = self._listener.machine.now_s
        if progress.first_audio_s is None:
            progress.first_audio_s = start_s
        self._show({"type": "caption", "speaker": "agent", "text": text, "final": True})
        try:
            yield
        finally:
            progress.heard.append(" ".join(text.split()[: int(progress.heard_share * len(text.split()))]))
            times = {"start_s": round(start_s, 3), "end_s": round(self._floor.lines[-1].end_s, 3)}
            self._log.event("played", **times, text=text, heard=progress.heard[-1], **fields)

    async def _play(
        self,
        text: str,
        clip: Clip | None,
        progress: Progress,
        must_finish: bool,
        is_question: bool,
        is_halted: Callable[[], bool],
    ) -> bool:
        """From a little before where it last stopped. False if it was stopped again."""
        machine, rate = self._listener.machine, self._models.voice.sample_rate
        line = Line(text, is_question, machine.now_s)
        self._floor.lines.append(line)
        self.set_state("speaking")
        if clip is None:
            line.end_s = line.start_s
            await asyncio.sleep(len(text.split()) / READING_WORDS_PER_S)  # The caption stands in for the voice.
            return True
        length = len(clip.samples)
        start = max(0, int(progress.last_share * length - RESUME_EARLIER_S * rate))
        machine.agent_speaking = True
        playing = asyncio.create_task(self._sound(clip, start))
        try:
            while not (await asyncio.wait([playing], timeout=BARGE_IN_POLL_S))[0]:
                if is_halted():
                    return False
                if self._controls.pressed and not must_finish:
                    return True
                if must_finish or (1 - self._loudspeaker.played_share) * (length - start) / rate < NEARLY_DONE_S:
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
            share = (start + self._loudspeaker.played_share * (length - start)) / length
            progress.last_share = max(progress.last_share, share)
            await asyncio.gather(playing, return_exceptions=True)

    async def _sound(self, clip: Clip, start: int) -> None:
        start_s, samples = self._listener.machine.now_s, clip.samples[start:]
        self._show({"type": "lips", "shapes": lip_shapes(clip.phonemes, start / self._models.voice.sample_rate)})
        try:
            await self._loudspeaker.play(samples)
        except asyncio.CancelledError:
            self._show({"type": "lips", "shapes": []})
            raise
        finally:
            if self._recorder:
                self._recorder.say(start_s, samples[: int(self._loudspeaker.played_share * len(samples))])
