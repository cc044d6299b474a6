"""Runs every model before anyone is waiting for it."""

import logging
from time import perf_counter

import numpy as np

from agent.commands.sample import spoken
from agent.interviewer import Interviewer, Turn
from agent.live.workers import Worker
from agent.models.loader import Models
from agent.models.voice import Voice
from dialogue.protocol import Protocol
from perception.face.embedding import FACE_KIND

ANSWER = "I missed the last train home."

logger = logging.getLogger("harken")


def warm_up(models: Models, protocol: Protocol) -> dict[str, float]:
    """One spoken turn, so that a fault or a slow first call falls on no participant. Returns each stage's seconds."""
    interviewer, sound = Interviewer(models, models.settings, protocol, None), spoken(models.voice, ANSWER)
    times = [perf_counter()]
    models.endings.unfinished(models.transcriber.transcribe(sound))
    times.append(perf_counter())
    decision = interviewer.decide(Turn(ANSWER), always_empathise=True)
    times.append(perf_counter())
    reflection = interviewer.reflect(decision)
    models.voice.speak((reflection and reflection.sentence) or ANSWER)
    times.append(perf_counter())
    _ = models.loss.probability(None, ANSWER), models.provenance
    if models.face_kind == FACE_KIND:
        models.faces.read(np.zeros((64, 64, 3), np.uint8))
    elif models.face_kind:
        logger.info("This detector reads %s faces, which a camera cannot give: the face is masked", models.face_kind)
    return dict(zip(("transcribe", "decide", "reply"), np.diff(times).tolist(), strict=True))


async def presynthesise(voice: Voice, worker: Worker, protocol: Protocol) -> None:
    """In the order in which they may be needed, and one at a time, so that a live sentence never waits long."""
    lead_ins = [kind for _, kind in protocol.lead_ins if kind]
    phrases = [*protocol.opening, protocol.topics[0].question, *(kind[0] for kind in lead_ins), *protocol.crisis.script]
    phrases += [*protocol.acknowledgements, *(phrase for kind in lead_ins for phrase in kind)]
    phrases += [*protocol.backchannels, *protocol.invitations.negative, *protocol.invitations.positive]
    phrases += [
        line for topic in protocol.topics for line in (topic.introduction, topic.question, topic.follow_up) if line
    ]
    for phrase in phrases:
        await worker.run(voice.speak, phrase, True)
