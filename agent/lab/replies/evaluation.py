"""`harken eval replies`: what RSA adds to a speaker, by the measures of Kim et al."""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agent.lab.data import epitome
from agent.lab.data.examples import CASES, held_out
from agent.lab.data.folder import find_data
from agent.lab.data.labelled import real_answers, written_answers
from agent.lab.data.situations import choose_situations
from agent.lab.detector.evaluation import LabelledCase
from agent.lab.figures.intervals import describe, jackknife, mean_with_interval
from agent.lab.figures.tables import table
from agent.lab.replies.metrics import coverage, distinct_2
from agent.lab.replies.training import train_emotion_speaker
from agent.lab.training.cached_weights import cached_classifier, cached_weights
from agent.lab.training.loop import Schedule
from agent.models.language_models import fingerprint, load_speaker
from agent.models.loader import Models
from agent.models.weights import base_name
from agent.records.log import open_private
from agent.settings.user_files import read_jsonl
from dialogue.causes.emotions import EITHER, NEGATIVE
from dialogue.decoding.causal import CausalModel
from dialogue.replies.composer import Composer
from dialogue.replies.context import Context
from dialogue.replies.options import SpeakerKind
from dialogue.replies.prompts import LEAD_INS
from perception.opportunity.calibration import likelier_polarity
from perception.opportunity.detector import Trace

Row = dict[str, Any]
SYSTEMS: dict[str, SpeakerKind] = {"S0": "base", "S0+Emotion": "base", "Plain S1": "plain", "Focused S1": "focused"}
SCORER_SCHEDULE = Schedule(epochs=1, learning_rate=5e-4, batch_size=16)
MEANS = ("coverage", "coverage_spoken", "coverage_own", *epitome.FILES, "rejected")


class CausedCase(LabelledCase):
    causes: list[str]


def evaluate_replies(models: Models, split: str, data: Path | None, limit: int, out: Path | None) -> dict[str, Any]:
    if out and (out.exists() or not out.parent.is_dir()):
        raise ValueError(f"{out} already exists, or its folder does not; choose another --out")
    seed = models.settings.seed
    situations, about = choose_situations(split, data, None, limit, seed)
    ratings = {name: epitome.read_epitome(find_data(data, f"epitome/{file}")) for name, file in epitome.FILES.items()}
    sets = {
        "emocause": [
            CausedCase(text=item.text, label=_polarity(models, item.text, item.emotion), causes=item.causes)
            for item in situations
        ],
        "interview": [case for case in read_jsonl(CASES / "interview.jsonl", CausedCase) if case.label != "none"][
            :limit
        ],
    }
    with_emotion = _emotion_composer(models, data)
    cases = [(name, case) for name, found in sets.items() for case in found]
    rows = [
        {"cases": name} | row for name, case in tqdm(cases, "Replying") for row in _replies(models, with_emotion, case)
    ]

    scorers = {}
    for name, examples in ratings.items():
        train, unseen = ([item for item in examples if held_out(item.texts[0]) == side] for side in (False, True))
        base = models.settings.models.empathy_scorer
        scorer = cached_classifier(models, name, base, epitome.LEVELS, epitome.balanced(train), SCORER_SCHEDULE)
        pairs = [epitome.as_pair(row["text"], f"{LEAD_INS[row['polarity']]} {row['sentence']}") for row in rows]
        for row, level in zip(rows, scorer.predict(pairs), strict=True):
            row[name] = level
        scorers[name] = _accuracy(scorer.predict([item.texts for item in unseen]), [item.label for item in unseen])
    if out:
        with open_private(out, "x") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    figures = {name: _figures([row for row in rows if row["cases"] == name], seed) for name in sets}
    return {"emocause": about, "speaker": base_name(models.settings, "speaker"), "scorers": scorers, "sets": figures}


def _polarity(models: Models, text: str, emotion: str) -> Any:
    if emotion in EITHER:
        return likelier_polarity(models.detector.judge(None, text, Trace()).probabilities)
    return "negative" if emotion in NEGATIVE else "positive"


def _emotion_composer(models: Models, data: Path | None) -> Composer:
    """A speaker with no adapter is only told the emotion; a tuned one is first trained to read it."""
    pairing, options = models.pairing("speaker"), models.settings.reply
    if not pairing.adapters:
        return models.composer
    examples = real_answers(data) + written_answers()

    def emotion_of(context: Context) -> str:
        return models.gee.read(context.focus, options.emotions, context.polarity).emotion

    def train(out: Path) -> None:
        train_emotion_speaker(
            CausalModel(*pairing, models.device), models.composer.speaker.prompter, examples, emotion_of, out
        )

    depends_on = (fingerprint(pairing), fingerprint(models.pairing("gee")), examples)
    adapters = (*pairing.adapters, cached_weights(models, "emotion-speaker", depends_on, train))
    speaker = load_speaker(pairing._replace(adapters=adapters), models.store, models.hardware)
    return replace(models.composer, speaker=speaker)


def _replies(models: Models, with_emotion: Composer, case: CausedCase) -> Iterator[Row]:
    """Every system starts from the same focus and causes, and gets one try."""
    options = replace(models.settings.reply.options(), second_try=False)
    understood = models.composer.understand(case.question, case.text, case.label, options)
    told = replace(understood, context=replace(understood.context, emotion=understood.reading.emotion))
    seed = models.settings.seed_for(case.text)
    for system, kind in SYSTEMS.items():
        composer, given = (with_emotion, told) if system == "S0+Emotion" else (models.composer, understood)
        rivals = composer.rivals(given, replace(options, speaker=kind), seed)
        ((draft, _, objection),) = composer.candidates(given, rivals, options, seed)
        sentence, spoken = draft.text, None if objection else draft.text
        yield {
            "system": system,
            "question": case.question,
            "text": case.text,
            "polarity": case.label,
            "sentence": sentence,
            "reason": objection,
            "rejected": not spoken,
            "coverage": coverage(sentence, case.causes),
            "coverage_spoken": coverage(spoken or "", case.causes),
            "coverage_own": coverage(sentence, [cause.word for cause in understood.causes]),
        }


def _accuracy(predicted: Sequence[int], labels: Sequence[int]) -> Row:
    if not labels:
        raise ValueError("the EPITOME files are too short to hold any rows out; use them whole")
    right = statistics.mean(found == label for found, label in zip(predicted, labels, strict=True))
    majority = labels.count(statistics.mode(labels)) / len(labels)
    return {"accuracy": round(right, 3), "majority": round(majority, 3), "n": len(labels)}


def _figures(rows: Sequence[Row], seed: int) -> Row:
    by_system = {system: [row for row in rows if row["system"] == system] for system in SYSTEMS}
    systems = {
        system: {name: mean_with_interval([row[name] for row in found], seed) for name in MEANS}
        | {"distinct_2": jackknife([row["sentence"] for row in found], distinct_2)}
        for system, found in by_system.items()
    }
    gains = {
        system: mean_with_interval(
            [
                ours["coverage"] - other["coverage"]
                for ours, other in zip(by_system["Focused S1"], by_system[system], strict=True)
            ],
            seed,
        )
        for system in ("S0", "Plain S1")
    }
    return {"n": len(by_system["S0"]), "systems": systems, "focused_coverage_gain_over": gains}


def describe_replies(results: dict[str, Any]) -> str:
    lines = [f"Speaker: {results['speaker']}. Intervals are 95%."]
    for name, figures in results["sets"].items():
        systems = figures["systems"]
        rows = [[measure, *(describe(found[measure]) for found in systems.values())] for measure in systems["S0"]]
        lines += ["", table([[f"{name}, n = {figures['n']}", *systems], *rows])]
        lines += [
            f"Focused S1's coverage minus {system}'s: {describe(gain)}"
            for system, gain in figures["focused_coverage_gain_over"].items()
        ]
    lines.append("")
    lines += [
        f"The {name} scorer: accuracy {item['accuracy']:.2f} on {item['n']} held-out EPITOME pairs "
        f"(the commonest level: {item['majority']:.2f})"
        for name, item in results["scorers"].items()
    ]
    return "\n".join([*lines, "The paper measured whole dialogues with other speakers: compare gains, not levels."])
