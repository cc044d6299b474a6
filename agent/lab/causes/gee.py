"""Trains GEE: a language model that writes a situation, given its emotion."""

import random
from pathlib import Path

from agent.lab.causes.shortlist import train_shortlist
from agent.lab.data.empathetic_dialogues import Situation, read_situations
from agent.lab.training.adapters import save_adapter
from agent.lab.training.language_model import perplexity, tune_language_model
from agent.lab.training.loop import Schedule
from dialogue.causes.emotions import emotion_prompt
from dialogue.causes.gee import shortlist_path
from dialogue.decoding.causal import CausalModel
from dialogue.decoding.interface import Continuation
from dialogue.text.words import plain

SCHEDULE = Schedule(epochs=0.75, learning_rate=1e-3, batch_size=16)
RANK = 8
MAX_TOKENS = 32  # A live focus clause is shorter still.
TRANSCRIPT_SHARE = 0.3
VALIDATION_SITUATIONS = 200


def train_gee(
    base: Path, corpus: Path, out: Path, schedule: Schedule, device: str, start: Path | None = None
) -> dict[str, float]:
    model = CausalModel(base, [], device)
    rng = random.Random(schedule.seed)

    def example(situation: Situation, as_transcript: bool) -> Continuation:
        text = plain(situation.text) if as_transcript else situation.text
        return Continuation(model.encode(emotion_prompt(situation.emotion)), model.encode(" " + text)[:MAX_TOKENS])

    situations = read_situations(corpus / "train.csv")
    train_shortlist(situations, shortlist_path(out))
    train = [[example(item, rng.random() < TRANSCRIPT_SHARE)] for item in situations]
    valid = read_situations(corpus / "valid.csv")
    valid = rng.sample(valid, min(len(valid), VALIDATION_SITUATIONS))
    tune_language_model(model, train, RANK, schedule, out.with_suffix(".checkpoint"), start=start)
    save_adapter(model.network, out)
    return {"valid_perplexity": perplexity(model, [[example(item, False)] for item in valid]), "valid_n": len(valid)}
