"""`harken train`: gathers each model's data, hands it to its trainer, and writes the card."""

import json
import random
import sys
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from agent.lab.bereavement import training as bereavement
from agent.lab.bereavement.evaluation import score_bereavement
from agent.lab.bereavement.examples import BereavementExample, read_bereavements
from agent.lab.causes import focus, gee
from agent.lab.data.examples import held_out, read_listening
from agent.lab.data.folder import find_data, has_data
from agent.lab.data.labelled import real_answers, written_answers
from agent.lab.detector import words
from agent.lab.detector.examples import gather as detector_examples
from agent.lab.endings.answers import read_answers
from agent.lab.endings.evaluation import evaluate_turns, switchboard_pauses, timed_interviews
from agent.lab.endings.pauses import answer_pauses
from agent.lab.endings.timing import fit_timing
from agent.lab.endings.training import add_timing, train_endings
from agent.lab.replies import critic
from agent.lab.replies import training as speaker
from agent.lab.risk import training as risk
from agent.lab.risk.evaluation import evaluate_risk
from agent.lab.risk.examples import gather
from agent.lab.training.loop import Schedule
from agent.models.hardware import has_bfloat16
from agent.models.loader import Models
from agent.models.opencv import provide_opencv
from agent.models.weights import base_name
from dialogue.decoding.causal import CausalModel
from dialogue.endings.judge import EndingJudge
from dialogue.understanding.reader import DEATH_PROBABILITY
from perception.opportunity.checkpoint import read_declaration

LISTENING = "dialogue/data/listening.jsonl (model-written, model-labelled)"
SENTENCES = "dialogue/data/sentences.csv (model-written)"
RISK_FILES = ("risk", "risk_questions", "risk_replies", "wishes")
REAL_WORDS = (
    "Real words, model-labelled in dialogue/data/risk_labels.csv: C-SSRS posts with people's ratings "
    "(Patil et al. 2025), Dreaddit, CORAAL, AnnoMI, Switchboard, ISEAR, "
    "HappyDB, iSarcasm and EmpatheticDialogues (docs/training.md)"
)
LABELLED_WORDS = (
    "Real words, with model-labelled classes in dialogue/data/empathy_labels.csv: "
    "ISEAR, HappyDB, Dreaddit, iSarcasm, AnnoMI, CORAAL, Switchboard and EmpatheticDialogues (docs/training.md)"
)
CHECKPOINT_SUFFIXES = (".checkpoint", ".words.checkpoint", ".fusion.checkpoint")
FURTHER_RATE_SHARE = 0.5  # At the full rate, a short run unsettles what an encoder had learnt.
TRAINING_FACES, UNSEEN_FACES = 900, 200


def train(
    models: Models, kind: str, out: Path, data: Path | None, epochs: float | None, start: Path | None = None
) -> dict[str, Any]:
    if kind not in _TRAINERS:
        raise ValueError(f"there is no model called {kind}; choose from {', '.join(_TRAINERS)}")
    if start:
        further, options = (
            {"gee": _train_gee, "speaker": _train_speaker, "risk": _train_risk, "detector": _train_detector}[kind],
            f" --start-from {start.name}",
        )
        return with_card(models, kind, out, epochs, options, lambda: further(models, out, data, epochs, start))
    return with_card(models, kind, out, epochs, "", lambda: _TRAINERS[kind](models, out, data, epochs))


def with_card(
    models: Models, kind: str, out: Path, epochs: float | None, options: str, run: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """Run a trainer that writes `out`, and return its card, which is also written beside it."""
    if out.suffix != ".safetensors":
        raise ValueError(f"--out {out} must name a .safetensors file")
    if epochs is not None and not 0 < epochs <= 1000:
        raise ValueError("--epochs must be above 0 and at most 1000")
    card_path = out.with_suffix(".card.json")
    checkpoints = [out.with_suffix(suffix) for suffix in CHECKPOINT_SUFFIXES]
    if out.exists() and not any(path.exists() for path in checkpoints):
        raise ValueError(f"{out} already exists; remove it or choose another --out")
    command = f"harken train {kind} --out {out.name}{options}" + (f" --epochs {epochs:g}" if epochs else "")
    card = {"format": 1, "model": kind, "command": command, "seed": models.settings.seed}
    card |= run()
    card_path.write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")
    for checkpoint in checkpoints:
        checkpoint.unlink(missing_ok=True)
    return card


def _schedule(default: Schedule, models: Models, epochs: float | None, is_further: bool = False) -> Schedule:
    rate = default.learning_rate * (FURTHER_RATE_SHARE if is_further else 1)
    return replace(default, epochs=epochs or default.epochs, learning_rate=rate, seed=models.settings.seed)


def _train_gee(
    models: Models, out: Path, data: Path | None, epochs: float | None, start: Path | None = None
) -> dict[str, Any]:
    corpus, base = find_data(data, "empatheticdialogues"), models.settings.models.gee
    schedule = _schedule(gee.SCHEDULE, models, epochs)
    figures = gee.train_gee(models.store.hub_model(base), corpus, out, schedule, models.device, start)
    return {
        "base": base,
        "data": ["EmpatheticDialogues, train (Rashkin et al. 2019; CC BY-NC 4.0)"],
        "figures": figures,
    }


def _train_speaker(
    models: Models, out: Path, data: Path | None, epochs: float | None, start: Path | None = None
) -> dict[str, Any]:
    base, schedule = models.settings.models.speaker, _schedule(speaker.SCHEDULE, models, epochs)
    if not (real := real_answers(data)):
        print("Training on model-written answers alone, which does far worse: give --data", file=sys.stderr)
    dtype = torch.bfloat16 if has_bfloat16(models.device) else torch.float32
    model = CausalModel(models.store.hub_model(base), [], models.device, dtype)
    figures = speaker.train_speaker(model, real + written_answers(), out, schedule, start)
    return {"base": base, "data": [*[LABELLED_WORDS] * bool(real), LISTENING, SENTENCES], "figures": figures}


def _train_critic(models: Models, out: Path, data: Path | None, epochs: float | None) -> dict[str, Any]:
    if epochs:
        raise ValueError("the critic is fitted until it settles; leave out --epochs")
    find_data(data, "people")
    return {
        "base": base_name(models.settings, "speaker"),
        "data": ["dialogue/data/readings.csv (the speakers' sentences about real words, model-labelled)"],
        "figures": critic.train_critic(critic.retrace_readings(models, data), out),
    }


def _train_focus(models: Models, out: Path, data: Path | None, epochs: float | None) -> dict[str, Any]:
    base, schedule = models.settings.models.focus, _schedule(focus.SCHEDULE, models, epochs)
    figures = focus.train_focus(models.store.hub_model(base), read_listening(), out, schedule, models.device)
    return {"base": base, "data": [LISTENING], "figures": figures}


def _train_risk(
    models: Models, out: Path, data: Path | None, epochs: float | None, start: Path | None = None
) -> dict[str, Any]:
    base, schedule = models.settings.models.risk, _schedule(risk.SCHEDULE, models, epochs, bool(start))
    sources = [f"dialogue/data/{name}.jsonl (model-written, model-labelled)" for name in RISK_FILES] + [LISTENING]
    if has_data(data):
        sources.append(REAL_WORDS)
    else:
        print("Training on model-written examples alone, which does far worse: give --data", file=sys.stderr)
    classifier = risk.train_risk(
        models.store.hub_model(base), gather(data, schedule.seed), out, schedule, models.device, start
    )
    return {
        "base": base,
        "data": sources,
        "figures": evaluate_risk(classifier, models.settings.risk, (), data),
        "limits": "It has had no clinical review. Its real statements of risk were written, not spoken.",
    }


def _train_bereavement(models: Models, out: Path, data: Path | None, epochs: float | None) -> dict[str, Any]:
    base, schedule = models.settings.models.loss, _schedule(bereavement.SCHEDULE, models, epochs)
    examples, answers = read_bereavements(), read_listening()
    classifier = bereavement.train_bereavement(
        models.store.hub_model(base), examples, answers, out, schedule, models.device
    )
    ordinary = [BereavementExample(text=item.text, loss=False) for item in bereavement.without_death(answers)]
    sets = {"held_out": examples, "held_out_ordinary": ordinary}
    return {
        "base": base,
        "data": ["dialogue/data/loss.jsonl (model-written, model-labelled)", LISTENING],
        "figures": {
            name: score_bereavement(
                lambda text: classifier.probability(None, text) >= DEATH_PROBABILITY,
                [item for item in found if held_out(item.text)],
            )
            for name, found in sets.items()
        },
    }


def _train_endings(models: Models, out: Path, data: Path | None, epochs: float | None) -> dict[str, Any]:
    if epochs:
        raise ValueError("the endings model is fitted until it settles; leave out --epochs")
    rng, answers = (
        random.Random(models.settings.seed),
        [item.text for item in read_listening() if not held_out(item.text)],
    )
    pauses = switchboard_pauses(data, False, models.settings.seed)
    seen = train_endings(pauses + [pause for text in answers for pause in answer_pauses(text, rng)], out)
    sources = ["Switchboard transcripts (Jurafsky et al. 1997; CC BY-NC-SA 3.0)", LISTENING]
    if interviews := timed_interviews(data):
        timed = [answer for answer in read_answers(interviews) if answer.part != "test"]
        add_timing(out, fit_timing(EndingJudge(out), timed, models.settings.turns))
        sources.append("CORAAL with word timings (Kendall and Farrington; Heuser et al. 2024; CC BY-NC-SA 4.0)")
    return {
        "base": None,
        "data": sources,
        "figures": {"train_n": seen, "held_out": evaluate_turns(models.settings, out, data)},
    }


def _train_detector(
    models: Models, out: Path, data: Path | None, epochs: float | None, start: Path | None = None
) -> dict[str, Any]:
    provide_opencv(models.store)
    from agent.lab.detector import training as detector
    from agent.lab.detector.acted import cached_bank, face_bank, voice_bank
    from agent.settings.paths import MFCC_CONFIG

    seed = models.settings.seed
    base = read_declaration(start).text_model if start else models.settings.models.text_encoder
    examples = detector_examples(data, seed)

    def material(unseen: bool) -> detector.Material:
        voices, faces = find_data(data, "ravdess"), find_data(data, "fer2013")
        origin = zlib.crc32(f"{faces.resolve()} {models.settings.models.face_embedder}".encode())
        cache = models.settings.cache_folder / "training" / f"{origin:x}" / ("unseen" if unseen else "train")
        archive, count = ("validation.zip", UNSEEN_FACES) if unseen else ("train.zip", TRAINING_FACES)
        return detector.Material(
            examples[unseen],
            cached_bank(cache / f"voices-{seed}.npz", lambda: voice_bank(voices, MFCC_CONFIG, unseen, seed)),
            cached_bank(cache / "faces.npz", lambda: face_bank(faces / archive, models.faces, count)),
        )

    text_base, schedule = models.store.hub_model(base), _schedule(words.SCHEDULE, models, epochs, bool(start))
    if start:
        figures = detector.retrain_words(start, text_base, *examples, out, schedule, models.device)
    else:
        materials = material(False), material(True)
        figures = detector.train_default_detector(text_base, base, *materials, out, schedule, models.device)
    return {
        "base": base,
        "data": [
            LABELLED_WORDS,
            "dialogue/data/{listening,turns,interviews,understated,wishes,loss}.jsonl (model-written, model-labelled)",
            "ISEAR and HappyDB, by the feeling that each writer reported",
            "AnnoMI's counsellors, with its experts' labels (Wu et al. 2022)",
            "Switchboard turns (Jurafsky et al. 1997; CC BY-NC-SA 3.0), model-labelled",
            "RAVDESS speech, actors 1 to 20 (Livingstone and Russo 2018; CC BY-NC-SA 4.0)",
            "FER2013, train (Goodfellow et al. 2013)",
        ],
        "figures": figures,
        "limits": "Its fusion was trained on artificial pairs of words, acted voices and still faces. "
        "It has not been measured on real interviews.",
    }


_TRAINERS = {
    "detector": _train_detector,
    "gee": _train_gee,
    "speaker": _train_speaker,
    "critic": _train_critic,
    "focus": _train_focus,
    "risk": _train_risk,
    "loss": _train_bereavement,
    "endings": _train_endings,
}
