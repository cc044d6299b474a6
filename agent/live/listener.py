"""Hears and watches a participant: frames in, events for the conversation machine out."""

import asyncio
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from agent.interview.events import Heard, SpeechBegan, SpeechEnded, SpeechPaused, SpeechResumed, TalkedOver, Transcribed
from agent.interview.segmenter import Segmenter, State, StretchEnded, TurnBegan, TurnEnded, TurnEvent
from agent.interview.waiting import Expectation
from agent.live.recorder import Recorder
from agent.live.workers import Worker, Workers
from agent.records.log import InterviewLog
from agent.settings.paths import MFCC_CONFIG
from agent.settings.schema import Settings
from dialogue.endings.cues import Pause
from perception.arrays import Floats, Pixels
from perception.face.embedding import FACE_KIND
from perception.opportunity.signals import Signals
from perception.senses import Senses, Stretch
from perception.speech import SAMPLE_RATE
from perception.speech.activity import VoiceActivity
from perception.speech.transcript import Transcript

AUDIO_BACKLOG_FRAMES = 3000  # A minute of 20 ms frames.
STRETCH_BACKLOG = 32
AUDIO_GAP_S = 0.5
FACE_SEEN_S = 1.5


class Listener:
    """Media time goes on from `start_s`, which is 0 unless the server was restarted."""

    def __init__(
        self,
        workers: Workers,
        settings: Settings,
        log: InterviewLog,
        send: Callable[[Heard], None],
        recorder: Recorder | None = None,
        start_s: float = 0.0,
    ) -> None:
        self._workers, self._models, self._settings = workers, workers.models, settings
        self._log, self._send, self._recorder, self._start_s = log, send, recorder, start_s
        self._segmenter, self._ear = Segmenter(settings.turns), Worker("ear")
        self._audio: asyncio.Queue[Floats | None] = asyncio.Queue(AUDIO_BACKLOG_FRAMES)
        self._speech: asyncio.Queue[Stretch | TurnEnded | None] = asyncio.Queue(STRETCH_BACKLOG)
        self._signals: dict[float, Signals] = {}
        self._newest_picture: Callable[[], Pixels] | None = None
        self._failed: set[str] = set()
        self._level, self._face_seen_s = 0.0, -FACE_SEEN_S
        self._expected, self._talks_over = Expectation(), False

    @property
    def now_s(self) -> float:
        return self._start_s + self._segmenter.now_s

    def expect(self, expected: Expectation) -> None:
        segmenter = self._segmenter
        if expected.yields > self._expected.yields:
            segmenter.note_interruption()
        segmenter.agent_speaking, segmenter.is_urgent = expected.agent_speaking, expected.is_urgent
        segmenter.more_is_likely, self._expected = expected.yields > 0 or expected.on_hold, expected

    def note_hard_news(self) -> None:
        self._segmenter.note_hard_news()

    def note_done(self) -> None:
        self._segmenter.note_done()

    def signals_of(self, stretch: float) -> list[Signals]:
        return [signals] if (signals := self._signals.get(stretch)) is not None else []

    def keep_only(self, stretches: Sequence[float]) -> None:
        """And any that came after them."""
        self._signals = {at: item for at, item in self._signals.items() if at >= min(stretches, default=0.0)}

    def take_status(self) -> dict[str, object]:
        """For the console. The level is the loudest sample since the last call."""
        level, self._level, sees_a_face = self._level, 0.0, self._segmenter.now_s - self._face_seen_s < FACE_SEEN_S
        return {"level": round(level, 3), "speaking": self._segmenter.in_turn, "face": sees_a_face}

    def push_audio(self, samples: Floats) -> None:
        if self._audio.full():
            self._fault_once("audio", "sound is being dropped: the listener is a minute behind")
        else:
            if self._audio.empty():
                self._failed.discard("audio")
            self._audio.put_nowait(samples)

    def push_picture(self, pixels: Callable[[], Pixels]) -> None:
        """Only the newest is kept, and it is converted only if it is used."""
        self._newest_picture = pixels
        if self._recorder:
            self._recorder.see(self.now_s, pixels)

    async def run(self) -> None:
        """Until `finish`, after which the turn in hand is still transcribed."""
        senses, activity = await self._ear.run(lambda: (Senses(MFCC_CONFIG), VoiceActivity()))
        try:
            async with asyncio.TaskGroup() as tasks:
                watcher = tasks.create_task(self._watch(senses))
                tasks.create_task(self._transcribe())
                await self._hear(senses, activity)
                watcher.cancel()
        finally:
            await self._ear.run(senses.close)
            self._ear.close()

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
                    self._log.event("audio_gap", time_s=round(self.now_s, 3))
                samples, in_gap = np.zeros(int(AUDIO_GAP_S * SAMPLE_RATE), np.float32), True
            if samples is None:
                break
            if self._recorder:
                self._recorder.hear(self._start_s, samples)
            for now_s, probability in await self._ear.run(perceive, samples):
                was_paused, events = self._segmenter.state is State.PAUSED, self._segmenter.hear(now_s, probability)
                if was_paused and self._segmenter.state is State.SPEAKING:
                    self._send(SpeechResumed())
                await self._pass_on(events, senses)
            talked_over, self._talks_over = (
                self._talks_over,
                self._segmenter.unbroken_s >= self._settings.turns.barge_in_s,
            )
            if self._talks_over and not talked_over and self._segmenter.agent_speaking:
                self._send(TalkedOver())
        await self._pass_on(self._segmenter.finish(), senses)
        await self._speech.put(None)

    async def _pass_on(self, events: list[TurnEvent], senses: Senses) -> None:
        for event in events:
            if isinstance(event, TurnBegan):
                self._send(SpeechBegan(self._start_s + event.start_s, event.is_muffled))
            elif isinstance(event, StretchEnded):
                if self._segmenter.state is State.PAUSED:
                    self._send(SpeechPaused(self._start_s + event.end_s))
                await self._speech.put(await self._ear.run(senses.cut, event.start_s, event.end_s))
            else:
                await self._speech.put(event)

    async def _transcribe(self) -> None:
        said = ""
        while (item := await self._speech.get()) is not None:
            start_s, end_s = self._start_s + item.start_s, self._start_s + item.end_s
            if isinstance(item, TurnEnded):
                said = ""
                self._send(SpeechEnded(start_s, end_s))
                continue
            began = perf_counter()
            heard = await self._words_of(item)
            if heard and heard.text:
                said, self._signals[start_s] = f"{said} {heard.text}".strip(), item.signals
            spent_ms, (unfinished, patience) = round(1000 * (perf_counter() - began)), self._judge(said)
            self._segmenter.judge_pause(item.end_s, unfinished, patience)
            goes_on = self._segmenter.state is State.SPEAKING or (self._segmenter.in_turn and unfinished == 1)
            words: dict[str, Any] = heard._asdict() if heard else {"text": None}
            self._send(Transcribed(start_s, end_s, goes_on=goes_on, spent_ms=spent_ms, **words))

    async def _words_of(self, stretch: Stretch) -> Transcript | None:
        try:
            async with asyncio.timeout(self._settings.server.model_deadline_s):
                return await self._workers.transcription.run(self._models.transcriber.transcribe, stretch.samples)
        except Exception as error:
            self._log.event("fault", stage="transcribe", start_s=self._start_s + stretch.start_s, error=repr(error))
            return None

    def _judge(self, text: str) -> tuple[float, float]:
        segmenter, expected = self._segmenter, self._expected
        pause = Pause(text, expected.question, segmenter.turn_pauses_s, [*segmenter.pauses_s], expected.short_answer)
        try:
            return self._models.endings.unfinished(text), self._models.endings.patience(pause)
        except Exception as error:
            self._fault_once("endings", repr(error))
            return 0.5, 0.5

    def _fault_once(self, stage: str, error: str) -> None:
        """For what would otherwise be journalled many times a second."""
        if stage not in self._failed:
            self._failed.add(stage)
            self._log.event("fault", stage=stage, time_s=round(self.now_s, 3), error=error)

    async def _watch(self, senses: Senses) -> None:
        while self._models.face_kind == FACE_KIND:
            pause = asyncio.create_task(asyncio.sleep(1 / self._settings.face.per_second))
            try:
                picture, self._newest_picture = self._newest_picture, None
                # In a pause the cores belong to Whisper, as the reply may be waiting for it.
                if (
                    picture
                    and self._segmenter.state is not State.PAUSED
                    and (self._expected.awaits_answer or self._segmenter.in_turn)
                ):
                    await self._look(picture, senses)
                await pause
            finally:
                pause.cancel()

    async def _look(self, picture: Callable[[], Pixels], senses: Senses) -> None:
        seen_s = self._segmenter.now_s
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
