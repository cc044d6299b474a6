"""Hears and watches a participant: frames in, transcribed turns out."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from agent.interview.segmenter import Segmenter, SilenceElapsed, State, StretchEnded, TurnBegan, TurnEnded, TurnEvent
from agent.interviewer import Turn
from agent.live.recorder import Recorder
from agent.live.workers import Worker, Workers
from agent.models.loader import Models
from agent.records.log import InterviewLog
from agent.senses import Senses, Stretch
from agent.settings.schema import Settings
from perception.arrays import Floats, Pixels
from perception.face.embedding import FACE_KIND
from perception.speech import SAMPLE_RATE
from perception.speech.activity import VoiceActivity

AUDIO_BACKLOG_FRAMES = 3000  # A minute of 20 ms frames.
STRETCH_BACKLOG = 32
TURN_BACKLOG = 16
AUDIO_GAP_S = 0.5
CHOICE_POLL_S = 0.1
TYPED_BACKLOG = 3
FACE_SEEN_S = 1.5


@dataclass(frozen=True)
class Heard:
    turn: Turn
    transcribe_ms: int


class Listener:
    def __init__(
        self,
        models: Models,
        workers: Workers,
        settings: Settings,
        log: InterviewLog,
        on_words: Callable[[Turn], None],
        recorder: Recorder | None = None,
    ) -> None:
        self._recorder = recorder
        self._models = models
        self._workers = workers
        self._settings = settings
        self._log = log
        self._on_words = on_words
        self._ear = Worker("ear")
        self._audio: asyncio.Queue[Floats | None] = asyncio.Queue(AUDIO_BACKLOG_FRAMES)
        self._speech: asyncio.Queue[Stretch | TurnEnded | SilenceElapsed | None] = asyncio.Queue(STRETCH_BACKLOG)
        self._newest_picture: Callable[[], Pixels] | None = None
        self._turns_in_hand = 0
        self._failed: set[str] = set()
        self._level = 0.0
        self._face_seen_s = -FACE_SEEN_S
        self.machine = Segmenter(settings.turns)
        self.heard: asyncio.Queue[Heard | SilenceElapsed] = asyncio.Queue(TURN_BACKLOG)
        self.watching = True
        self.words_so_far: Turn | None = None  # Of the turn in hand.
        self.more_words = asyncio.Event()

    @property
    def participant_has_floor(self) -> bool:
        return self._turns_in_hand > 0 or not self.heard.empty()

    @property
    def sees_a_face(self) -> bool:
        return self.machine.now_s - self._face_seen_s < FACE_SEEN_S

    def take_level(self) -> float:
        """The loudest sample since the last call."""
        level, self._level = self._level, 0.0
        return level

    def push_audio(self, samples: Floats) -> None:
        if self._audio.full():
            self._fault_once("audio", "sound is being dropped: the listener is a minute behind")
        else:
            if self._audio.empty():
                self._failed.discard("audio")
            self._audio.put_nowait(samples)

    def push_text(self, text: str, id: str | None = None) -> bool:
        """A typed answer. False if too many are waiting."""
        if self.heard.qsize() >= TYPED_BACKLOG:
            return False
        now_s = round(self.machine.now_s, 3)
        self._log.event("words", start_s=now_s, end_s=now_s, text=text, typed=True, id=id)
        turn = Turn(text, now_s, now_s, typed=True)
        self.heard.put_nowait(Heard(turn, 0))
        self._on_words(turn)
        return True

    def push_picture(self, pixels: Callable[[], Pixels]) -> None:
        """Only the newest is kept, and it is converted only if it is used."""
        self._newest_picture = pixels
        if self._recorder:
            self._recorder.see(self.machine.now_s, pixels)

    async def run(self) -> None:
        """Until `finish`, after which the turn in hand is still transcribed."""
        senses, activity = await self._ear.run(lambda: (Senses(), VoiceActivity()))
        try:
            async with asyncio.TaskGroup() as tasks:
                watcher = tasks.create_task(self._watch(senses))
                tasks.create_task(self._transcribe())
                await self._hear(senses, activity)
                watcher.cancel()
        finally:
            await self._ear.run(senses.close)
            self._ear.close()

    async def next_heard(self, unless: Callable[[], bool]) -> Heard | SilenceElapsed | None:
        """None if `unless` holds while the participant is silent."""
        while True:
            if unless() and not self.participant_has_floor:
                return None
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CHOICE_POLL_S):
                    return await self.heard.get()

    async def finish(self) -> None:
        await self._audio.put(None)

    async def _hear(self, senses: Senses, activity: VoiceActivity) -> None:
        def perceive(samples: Floats) -> list[tuple[float, float]]:
            self._level = max(self._level, float(np.abs(samples).max(initial=0)))
            try:
                senses.push_audio(samples)
            except Exception as error:  # The voice is masked from here on, and the words are still heard.
                self._fault_once("acoustics", repr(error))
            try:
                return activity.push(samples)
            except Exception as error:  # Time must still pass, for the agent's voice and for typed answers.
                self._fault_once("activity", repr(error))
                return [(senses.now_s, 0.0)]

        in_gap = False
        while True:
            try:
                async with asyncio.timeout(AUDIO_GAP_S):
                    samples, in_gap = await self._audio.get(), False
            except TimeoutError:
                if not self._audio.empty():
                    continue
                # A muted microphone may send nothing, and the turn must still end.
                if not in_gap:
                    self._log.event("audio_gap", time_s=round(senses.now_s, 3))
                samples, in_gap = np.zeros(int(AUDIO_GAP_S * SAMPLE_RATE), np.float32), True
            if samples is None:
                break
            if self._recorder:
                self._recorder.hear(samples)
            for now_s, probability in await self._ear.run(perceive, samples):
                await self._pass_on(self.machine.hear(now_s, probability), senses)
        await self._pass_on(self.machine.finish(), senses)
        await self._speech.put(None)

    async def _pass_on(self, events: list[TurnEvent], senses: Senses) -> None:
        for event in events:
            if isinstance(event, TurnBegan):
                self._turns_in_hand += 1
            elif isinstance(event, StretchEnded):
                await self._speech.put(await self._ear.run(senses.cut, event.start_s, event.end_s))
            else:
                await self._speech.put(event)

    async def _transcribe(self) -> None:
        texts: list[str] = []
        stretches, spent_s, failed, start_s = [], 0.0, False, 0.0
        while (item := await self._speech.get()) is not None:
            if isinstance(item, SilenceElapsed):
                await self.heard.put(item)
            elif isinstance(item, Stretch):
                began = perf_counter()
                text = await self._words_of(item)
                spent_s, failed = perf_counter() - began, failed or text is None
                if text:
                    start_s = start_s if texts else item.start_s
                    texts.append(text)
                    stretches.append(item.signals)
                    self._log.event("words", start_s=round(item.start_s, 3), end_s=round(item.end_s, 3), text=text)
                    self.words_so_far = Turn(" ".join(texts), start_s, item.end_s)
                    self.more_words.set()
                    self._on_words(self.words_so_far)
                self.machine.judge_pause(item.end_s, self._unfinished(" ".join(texts)))
            else:
                turn = Turn(" ".join(texts), item.start_s, item.end_s, stretches, whole=not failed)
                self.words_so_far = None
                await self.heard.put(Heard(turn, round(1000 * spent_s)))
                self._turns_in_hand -= 1
                texts, stretches, failed = [], [], False

    async def _words_of(self, stretch: Stretch) -> str | None:
        try:
            async with asyncio.timeout(self._settings.server.model_deadline_s):
                return await self._workers.transcription.run(self._models.transcriber.transcribe, stretch.samples)
        except Exception as error:
            self._log.event("fault", stage="transcribe", start_s=stretch.start_s, error=repr(error))
            return None

    def _unfinished(self, text: str) -> float:
        try:
            return self._models.endings.unfinished(text)
        except Exception as error:
            self._fault_once("endings", repr(error))
            return 0.5

    def _fault_once(self, stage: str, error: str) -> None:
        """For what would otherwise be journalled many times a second."""
        if stage not in self._failed:
            self._failed.add(stage)
            self._log.event("fault", stage=stage, time_s=round(self.machine.now_s, 3), error=error)

    async def _watch(self, senses: Senses) -> None:
        while self._models.face_kind == FACE_KIND:
            pause = asyncio.create_task(asyncio.sleep(1 / self._settings.face.per_second))
            try:
                picture, self._newest_picture = self._newest_picture, None
                # In a pause the cores belong to Whisper, as the reply may be waiting for it.
                if picture and self.machine.state is not State.PAUSED and (self.watching or self.machine.in_turn):
                    await self._look(picture, senses)
                await pause
            finally:
                pause.cancel()

    async def _look(self, picture: Callable[[], Pixels], senses: Senses) -> None:
        seen_s = self.machine.now_s
        try:
            async with asyncio.timeout(self._settings.server.model_deadline_s):
                face = await self._workers.faces.run(self._read_face, picture)
        except Exception as error:  # The face is masked until a frame can be read again.
            self._fault_once("face", repr(error))
            return
        if face is not None:
            self._face_seen_s = seen_s
            senses.push_face(seen_s, face)

    def _read_face(self, picture: Callable[[], Pixels]) -> Floats | None:
        return self._models.faces.read(picture())
