import asyncio

import numpy as np

from agent.live import listener as listener_module
from agent.live.listener import Listener
from agent.live.workers import Workers
from agent.records.log import InterviewLog
from tests.support import quiet, read_lines


async def listen(models, folder, audio, until_heard):
    log, workers, captions = InterviewLog(folder / "log", {}), Workers(2), []
    listener = Listener(models, workers, models.settings, log, lambda turn: captions.append(turn.text))
    for start in range(0, len(audio), 320):
        listener.push_audio(audio[start : start + 320])
    running = asyncio.create_task(listener.run())
    heard = await asyncio.wait_for(listener.heard.get(), 120) if until_heard else None
    await listener.finish()
    await running
    workers.close()
    log.close("done")
    return heard or listener.heard.get_nowait(), captions, read_lines(log.folder / "events.jsonl")


async def test_a_microphone_muted_mid_sentence_still_ends_the_turn(models, speak, tmp_path, monkeypatch):
    monkeypatch.setattr(listener_module, "AUDIO_GAP_S", 0.05)
    heard, _, events = await listen(models, tmp_path, speak("I moved here in the spring")[:-4000], until_heard=True)
    assert "moved here" in heard.turn.text
    assert "audio_gap" in [event["event"] for event in events]


async def test_words_are_journalled_pause_by_pause_and_kept_when_the_interview_ends(models, speak, tmp_path):
    audio = np.concatenate([quiet(0.5), speak("My sister is a teacher."), quiet(0.1), speak("She lives in Boston.")])
    heard, captions, events = await listen(models, tmp_path, audio, until_heard=False)
    first, second = (event["text"] for event in events if event["event"] == "words")
    assert "teacher" in first
    assert "Boston" in second
    assert captions == [first, heard.turn.text]
    assert len(heard.turn.signals) == 2
