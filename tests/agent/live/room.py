"""A whole live conversation on media time: the real listener, driver and machine, on a clock that never waits."""

import asyncio
import selectors
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from agent.interview import events
from agent.interview.machine import Interview
from agent.live import listener
from agent.live.driver import Driver
from agent.live.screen import Screen
from agent.live.workers import Workers, cancel
from agent.models.voice import Clip
from agent.records.log import InterviewLog
from agent.settings.paths import SHIPPED_WEIGHTS
from dialogue.endings.judge import EndingJudge
from perception.senses import Stretch
from perception.speech.transcript import Transcript
from tests.support import RATE, read_lines, stand_in_models

WINDOW = 512
VOICE_RATE = 100
WORD_S = 0.3
COSTS_S = {"transcribe": 0.3, "detect": 0.1, "read_risk": 0.03, "write": 1.0, "speak": 0.1}


class Sound(NamedTuple):
    """`<cough>` is sound without words, `<mumble>` makes the recogniser doubt those around it, and `~` one."""

    start_s: float
    text: str
    probability: float = 0.95

    @property
    def end_s(self):
        return self.start_s + WORD_S * len(self.text.split())


class MediaLoop(asyncio.SelectorEventLoop):
    """Jumps to its next timer. A worker's job takes the time that `costs_s` gives for its name."""

    def __init__(self, costs_s):
        self._now_s, self._costs_s = 0.0, costs_s
        selector = selectors.SelectSelector()
        selector.select = self._skip
        super().__init__(selector)

    def _skip(self, timeout):
        assert timeout is not None, "nothing is left that could happen"
        self._now_s += timeout
        return []

    def time(self):
        return self._now_s

    def run_in_executor(self, executor, job, *arguments):
        async def later():
            await asyncio.sleep(self._costs_s.get(getattr(job, "__name__", None), 0))
            return job(*arguments)

        return self.create_task(later())


class Ears:
    """Stands in for the senses and the voice activity model. A sample's value is its probability of being speech."""

    now_s = 0.0

    def push_audio(self, samples):
        self.now_s += len(samples) / RATE

    def push(self, samples):
        start_s = self.now_s - len(samples) / RATE
        return [(start_s + (at + WINDOW) / RATE, samples[at]) for at in range(0, len(samples) - WINDOW + 1, WINDOW)]

    def cut(self, start_s, end_s):
        return Stretch(start_s, end_s, (start_s, end_s), SimpleNamespace(has_audio=np.ones(1), has_face=np.zeros(1)))

    def close(self):
        pass


class Room:
    """`cues` maps a line of the agent's to the sounds that follow, timed from the first time that it begins.

    The next of `answers` is said whenever the agent starts to listen.
    """

    sample_rate = VOICE_RATE

    def __init__(self, folder, protocol, cues=None, sounds=(), overrides=None, costs_s=None, answers=()):
        self.models = stand_in_models(overrides, face_kind=None)
        self.models.voice = SimpleNamespace(speak=self.speak, sample_rate=VOICE_RATE)
        self.models.transcriber = SimpleNamespace(transcribe=self.transcribe)
        self.models.endings = EndingJudge(SHIPPED_WEIGHTS["endings"])
        self.cues, self.sounds, self.costs_s = dict(cues or {}), list(sounds), COSTS_S | (costs_s or {})
        self._acts, self.yields_before = [], {}
        self.protocol, self.log = protocol, InterviewLog(folder / "interview", {})
        self.said, self.unspeakable, self.echoes, self.mutes_after_speech = [], set(), False, False
        self._playing = (0.0, 0.0, 1.0)
        self.answers, self.is_supervised, self.condition, self.shown, self.voiced = list(answers), False, None, [], []

    def at(self, seconds, act):
        """`act` is an event, a text to type, or a function of the room."""
        self._acts.append((seconds, act))
        return self

    def do(self, act):
        if callable(act):
            return act(self)
        self.driver.send(events.Typed(str(self._loop.time()), act) if isinstance(act, str) else act)

    @property
    def state(self):
        return self.driver.state

    def speak(self, text):
        self.voiced.append(text)
        if text in self.unspeakable:
            raise RuntimeError("no voice")
        return Clip(np.ones(round(WORD_S * len(text.split()) * VOICE_RATE)))

    def transcribe(self, span):
        timed = [
            (sound.start_s + WORD_S * (at + 0.5), word)
            for sound in self.sounds
            for at, word in enumerate(sound.text.split())
        ]
        words = [word for time_s, word in sorted(timed) if span[0] <= time_s < span[1]]
        text = " ".join(word.lstrip("~") for word in words if word[0] != "<")
        return Transcript(text, "<mumble>" in words, tuple(word[1:] for word in words if word[0] == "~"))

    @property
    def played_share(self):
        start_s, stop_s, length_s = self._playing
        return min(1.0, (min(stop_s, self._loop.time()) - start_s) / length_s + 1e-6)

    async def play(self, samples):
        start_s, length_s = self._loop.time(), len(samples) / VOICE_RATE
        self._playing = (start_s, float("inf"), length_s)
        echo, spoken = len(self.sounds), self.said[-1].split()[-round(length_s / WORD_S) :]
        if self.echoes:
            self.sounds.append(Sound(start_s + 0.15, " ".join(spoken)))
        try:
            await asyncio.sleep(length_s)
        finally:
            if self.echoes:
                played = spoken[: round(self.played_share * len(spoken))]
                self.sounds[echo] = self.sounds[echo]._replace(text=" ".join(played))
            self._playing = (start_s, self._loop.time(), length_s)

    def show(self, message):
        self.shown.append(message)
        if message.get("state") == "listening" and self.answers and self.state.phase.name == "LISTENING":
            self.sounds.append(Sound(self._loop.time() + 0.5, self.answers.pop(0)))
        if message.get("speaker") == "agent":
            now_s, line = self._loop.time(), message["text"]
            self.said.append(line)
            self.yields_before[line] = self.state.yields
            self.sounds += [sound._replace(start_s=now_s + sound.start_s) for sound in self.cues.pop(line, ())]

    def run(self, seconds):
        ears = Ears()
        with (
            patch.multiple(listener, Senses=lambda config: ears, VoiceActivity=lambda: ears),
            asyncio.Runner(loop_factory=lambda: MediaLoop(self.costs_s)) as runner,
        ):
            self._loop = runner.get_loop()
            for time_s, act in self._acts:
                self._loop.call_later(time_s, self.do, act)
            runner.run(self._converse(seconds))
        self.log.close(self.how)
        self.turns = read_lines(self.log.folder / "turns.jsonl")
        self.journal = read_lines(self.log.folder / "events.jsonl")
        return self

    @property
    def alerts(self):
        return [event["kind"] for event in self.events("alert")]

    def events(self, kind, **fields):
        return [event for event in self.journal if event["event"] == kind and fields.items() <= event.items()]

    async def _converse(self, seconds):
        machine, screen = Interview("interview", self.models.settings, self.protocol, self.condition), Screen()
        screen.attach(self.show)
        self.driver = Driver(machine, Workers(self.models), self.log, self, screen)
        self.driver.send(events.Started(self.is_supervised))
        running, microphone = map(asyncio.create_task, (self.driver.run(), self._microphone(self.driver.listener)))
        await asyncio.wait([running], timeout=seconds)
        self.driver.send(events.EndAsked("still going"))
        await cancel(microphone)
        self.how = await running

    async def _microphone(self, hearer):
        while True:
            await asyncio.sleep(WINDOW / RATE)
            now_s = self._loop.time()
            if self.mutes_after_speech and self.sounds and now_s > self.sounds[0].end_s:
                return
            level = max((item.probability for item in self.sounds if item.start_s <= now_s < item.end_s), default=0)
            if self.state.may_listen:
                hearer.push_audio([level] * WINDOW)
