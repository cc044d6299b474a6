"""Runs every model before anyone is waiting for it."""

import logging
from time import perf_counter

import numpy as np

from agent.live.workers import Workers
from agent.models.loader import Models
from agent.models.voice import spoken
from agent.replay.driver import respond
from dialogue.policy.agenda import Agenda
from dialogue.policy.protocol import Protocol
from dialogue.policy.safety import digit_by_digit
from perception.face.embedding import FACE_KIND

ANSWER = "I missed the last train home."

logger = logging.getLogger("harken")


def warm_up(models: Models, protocol: Protocol) -> dict[str, float]:
    """One spoken turn, so that a fault or a slow first call falls on no participant. Returns each stage's seconds."""
    sound, began = spoken(models.voice, ANSWER), perf_counter()
    models.endings.unfinished(models.transcriber.transcribe(sound).text)
    transcribed = perf_counter()
    record = respond(models, models.settings, protocol, None, ANSWER, always=True)
    models.voice.speak(record["reply"]["text"])
    decide_s = (record["timings_ms"]["risk"] + record["timings_ms"]["detect"]) / 1000
    spent = {"transcribe": transcribed - began, "decide": decide_s, "reply": perf_counter() - transcribed - decide_s}
    _ = models.provenance
    if models.face_kind == FACE_KIND:
        models.faces.read(np.zeros((64, 64, 3), np.uint8))
    elif models.face_kind:
        logger.info("This detector reads %s faces, which a camera cannot give: the face is masked", models.face_kind)
    return spent


async def prepare_phrases(workers: Workers, protocol: Protocol) -> None:
    """In the order in which they may be needed, and one at a time, so that a live sentence never waits long."""
    lead_ins, crisis = [kind for _, kind in protocol.lead_ins if kind], protocol.crisis
    phrases = [*protocol.opening, *Agenda(protocol).next().lines, *(kind[0] for kind in lead_ins)]
    phrases += map(digit_by_digit, (*crisis.script, *crisis.emergency, crisis.self_harm.ask, crisis.before_check))
    phrases += [*protocol.acknowledgements, *(phrase for kind in lead_ins for phrase in kind)]
    phrases += [*protocol.backchannels, *protocol.invitations.negative, *protocol.invitations.positive]
    phrases += [
        line for topic in protocol.topics for line in (topic.introduction, topic.question, topic.follow_up) if line
    ]
    phrases += [item.question for questionnaire in protocol.questionnaires for item in questionnaire.items]
    for phrase in phrases:
        await workers.synthesise(phrase, keep=True)
        if "?" in phrase:
            await workers.decisions.run(workers.models.risk.asks_of_risk, phrase)
