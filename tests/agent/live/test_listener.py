import asyncio

import numpy as np

from agent.interview.events import SpeechEnded, Transcribed
from agent.live import listener as listener_module
from agent.live.listener import Listener
from agent.live.workers import Workers
from agent.records.log import InterviewLog
from tests.agent.live.lab import until
from tests.support import quiet, read_lines


async def listen(models, folder, audio, until_ended):
    log, workers, heard = InterviewLog(folder / "log", {}), Workers(models), []
    listener = Listener(workers, models.settings, log, heard.append)
    for start in range(0, len(audio), 320):
        listener.push_audio(audio[start : start + 320])
    running = asyncio.create_task(listener.run())
    await until(lambda: not until_ended or SpeechEnded in map(type, heard))
    await listener.finish()
    await running
    workers.close()
    log.close("done")
    return listener, heard, read_lines(log.folder / "events.jsonl")


async def test_a_microphone_muted_mid_sentence_still_ends_the_turn(models, speak, tmp_path, monkeypatch):
    monkeypatch.setattr(listener_module, "AUDIO_GAP_S", 0.05)
    _, heard, events = await listen(models, tmp_path, speak("I moved here in the spring")[:-4000], until_ended=True)
    assert "moved here" in next(event.text for event in heard if isinstance(event, Transcribed))
    assert "audio_gap" in [event["event"] for event in events]


async def test_words_are_heard_pause_by_pause_and_kept_when_the_interview_ends(models, speak, tmp_path):
    audio = np.concatenate([quiet(0.5), speak("My sister is a teacher."), quiet(0.1), speak("She lives in Boston.")])
    listener, (*heard, ended), _ = await listen(models, tmp_path, audio, until_ended=False)
    first, second = (event for event in heard if isinstance(event, Transcribed))
    assert ("teacher" in first.text, "Boston" in second.text, type(ended)) == (True, True, SpeechEnded)
    assert all(listener.signals_of(stretch.start_s) for stretch in (first, second))
