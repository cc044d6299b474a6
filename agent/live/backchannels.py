"""Shows, now and then, that the agent is still listening to a long answer."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import cycle

from agent.interview.segmenter import State
from agent.live.listener import Listener
from agent.live.speech import Speech
from agent.live.workers import Worker


async def murmur_along(
    listener: Listener,
    speech: Speech,
    decisions: Worker,
    is_safe: Callable[[str], bool],
    phrases: Sequence[str],
    every_s: float,
) -> None:
    """Until cancelled. It speaks just after a pause, once the person has gone on: never as a filler before a reply."""
    last_s, upcoming = 0.0, cycle(phrases)
    while phrases and every_s:
        await listener.more_words.wait()
        listener.more_words.clear()
        turn, machine = listener.words_so_far, listener.machine
        if turn and machine.state is State.SPEAKING and machine.now_s - max(last_s, turn.start_s or 0.0) >= every_s:
            last_s, phrase = machine.now_s, next(upcoming)
            clip, safe = await asyncio.gather(speech.synthesise(phrase), decisions.run(is_safe, turn.text))
            if safe and clip is not None and machine.state is State.SPEAKING:
                await speech.murmur(phrase, clip)
