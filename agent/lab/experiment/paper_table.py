"""`harken eval detector --corpus`: from a corpus to the table of Tavabi et al."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agent.lab.experiment.behaviour import analyse, plot
from agent.lab.experiment.corpus_detector import RNN_FUSION, examples_of, frozen_encoder
from agent.lab.experiment.folds import PAPER, Design, majority_fold, make_folds, predict_fold, vader_labels
from agent.lab.experiment.instances import (
    ACTION_UNIT_KINDS,
    RESNET_KINDS,
    Corpus,
    LabelledInstance,
    with_other_features,
)
from agent.lab.experiment.training import Fold, Preset
from agent.lab.experiment.word_categories import WordCategories
from agent.lab.figures.intervals import f1_intervals
from agent.models.loader import Models
from agent.records.log import write_json
from agent.replay.feature_cache import fingerprint
from perception.opportunity import LABELS
from perception.opportunity.detector import Trace
from perception.opportunity.metrics import Confusion
from perception.recordings.face_features import COLUMNS_BY_KIND
from perception.speech.egemaps import egemaps_names

logger = logging.getLogger("harken")


def score_checkpoint(models: Models, corpus: Corpus) -> dict[str, Any]:
    """The detector as `serve` would run it, threshold included."""
    detector = models.detector
    corpus.cut(models, models.face_kind)
    verdicts = [
        detector.judge(item.question, item.text, detector.advance(Trace(), item.signals) if item.signals else Trace())
        for item in tqdm(corpus.instances, "Judging")
    ]
    row = _row("Checkpoint", corpus, [models.label(verdict) for verdict in verdicts], models.settings.seed)
    row["modalities"] = [name for name in ("text", "audio", "face") if any(item.modalities[name] for item in verdicts)]
    seen = sorted({item.interview for item in corpus.instances}.intersection(detector.declaration.interviews))
    if seen:
        logger.warning("Warning: the checkpoint was trained on %d of these interviews, which flatters it", len(seen))
    return corpus.describe() | {"threshold": models.threshold, "trained_on": seen, "rows": [row]}


def cross_validate(
    models: Models, corpus: Corpus, preset: Preset, fold_count: int, liwc: Path | None, out: Path
) -> dict[str, Any]:
    seed = models.settings.seed
    categories = WordCategories.from_liwc(liwc) if liwc else WordCategories.open_lexicon()
    kinds = corpus.face_kinds() if models.settings.face.enabled else []
    resnet, units = (
        next((kind for kind in kinds if kind in group), None) for group in (RESNET_KINDS, ACTION_UNIT_KINDS)
    )
    corpus.cut(models, resnet or units)
    labels = [instance.label for instance in corpus.instances]
    folds = make_folds([instance.interview for instance in corpus.instances], fold_count, seed)
    text_model = models.settings.models.corpus_text_encoder
    run = fingerprint(corpus.keys, labels, asdict(preset), [fold.test for fold in folds], text_model, seed, units)
    progress = _Progress(out, run, folds)
    others = with_other_features(models, corpus, units)
    main, other = examples_of(corpus.instances, frozen_encoder(models)), examples_of(others, None)

    rows = [
        _row("VADER", corpus, vader_labels([instance.text for instance in corpus.instances]), seed),
        _row("Majority class", corpus, progress.run("Majority class", partial(majority_fold, labels)), seed),
    ]
    trained = [
        ("MFCC", Design(audio=True), main, "audio"),
        ("eGeMAPS", Design(audio=True), other, "audio"),
        ("AU+pose", Design(face=True), other, "OpenFace or CLNF features"),
        ("ResNet", Design(face=True), main if resnet else [], "E-DAIC's ResNet features, or video"),
        ("BERT", Design(text=True), main, "words"),
        ("Static fusion", replace(RNN_FUSION, fusion="static"), main, "audio and face features"),
        ("RNN fusion", RNN_FUSION, main, "audio and face features"),
    ]
    for name, design, examples, needs in trained:
        built = design.architecture(examples, preset)
        if (design.text, design.audio, design.face) != tuple(
            map(bool, (built.text_width, built.audio_width, built.face_width))
        ):
            rows.append({"model": name, "paper": PAPER[corpus.label_source][name], "unavailable": f"needs {needs}"})
            continue
        predict = partial(predict_fold, design, examples, preset=preset, seed=seed, device=models.device)
        rows.append(_row(name, corpus, progress.run(name, predict), seed))
        if design.face:
            rows[-1]["face"] = units if name == "AU+pose" else resnet or units
    results = corpus.describe() | {
        "folds": fold_count,
        "preset": asdict(preset),
        "text_model": text_model,
        "rows": rows,
    }
    results |= {"anova": _behaviour(others, units, categories, out / "anova.png"), "plot": str(out / "anova.png")}
    write_json(out / "results.json", {"format": 1, **results})
    return results


class _Progress:
    """Keeps each fold's predictions, as the whole table can take days on a CPU."""

    def __init__(self, out: Path, run: str, folds: Sequence[Fold]) -> None:
        self._path, self._folds = out / "folds.json", folds
        self._state: dict[str, Any] = {"format": 1, "fingerprint": run, "predictions": {}}
        if self._path.exists():
            self._state = json.loads(self._path.read_text(encoding="utf-8"))
        taken = not self._path.exists() and any((out / name).exists() for name in ("results.json", "anova.png"))
        if taken or self._state.get("fingerprint") != run:
            raise ValueError(f"{out} holds another experiment; choose another --out")
        out.mkdir(mode=0o700, parents=True, exist_ok=True)

    def run(self, name: str, predict: Callable[[Fold], list[str]]) -> list[str]:
        done = self._state["predictions"].setdefault(name, [])
        for fold in tqdm(self._folds[len(done) :], name, unit="fold"):
            done.append(predict(fold))
            write_json(self._path, self._state)
        by_row = {
            row: label
            for fold, labels in zip(self._folds, done, strict=True)
            for row, label in zip(fold.test, labels, strict=True)
        }
        return [by_row[row] for row in range(len(by_row))]


def _row(name: str, corpus: Corpus, predictions: Sequence[str], seed: int) -> dict[str, Any]:
    truths, people = [item.label for item in corpus.instances], [item.interview for item in corpus.instances]
    confusion = Confusion.of(truths, predictions)
    paper = PAPER[corpus.label_source].get("RNN fusion" if name == "Checkpoint" else name)
    figures = confusion.figures() | f1_intervals(people, truths, predictions, seed)
    return {"model": name, "paper": paper, **figures, "confusion": confusion.counts}


def _behaviour(
    instances: Sequence[LabelledInstance], units: str | None, categories: WordCategories, path: Path
) -> list[dict[str, Any]]:
    voices, faces = [], []
    for signals in (instance.signals for instance in instances):
        voiced = signals.audio[signals.has_audio].mean((0, 1)) if signals and signals.has_audio.any() else []
        seen = signals.face[signals.has_face].mean(0) if signals and signals.has_face.any() else []
        voices.append(dict(zip(egemaps_names(), map(float, voiced), strict=False)))
        faces.append(dict(zip(COLUMNS_BY_KIND.get(units or "", ()), map(float, seen), strict=False)))
    features = {"words": [categories.shares(instance.text) for instance in instances], "face": faces, "voice": voices}
    groups = {group: analyse(group, [item.label for item in instances], rows) for group, rows in features.items()}
    plot(groups, path)
    return [
        {"group": effect.group, "feature": effect.feature, "f": round(effect.f, 2), "p": effect.p}
        for effects in groups.values()
        for effect in effects
    ]


def _with_interval(row: dict[str, Any], kind: str) -> str:
    low, high = row[f"{kind}_interval"]
    return f"{row[f'{kind}_f1']:.2f} [{low:.2f}, {high:.2f}]"


def describe_table(results: dict[str, Any]) -> str:
    method = f"{results['folds']}-fold cross-validation" if "folds" in results else f"threshold {results['threshold']}"
    lines = [
        "{instances} instances of {people} people; labels from the {labels}; ".format(**results) + f"{method}.",
        "F1 is over negative, positive and none. Intervals are 95%, resampling participants.",
    ]
    for key, title in (("fleiss_kappa", "Fleiss' kappa"), ("agreement_with_wizard", "Agreement with the wizard")):
        if key in results:
            lines.append(f"{title}: " + ("not defined" if results[key] is None else f"{results[key]:.2f}"))
    if unused := results.get("voted_instances_not_found_or_too_short"):
        lines.append(f"Voted instances that were not found, or too short: {unused}")
    lines += [f"Instances dropped, {why}: {count}" for why, count in results["dropped_instances"].items()]
    lines += [f"Interview {name} left out: {why}" for name, why in results["excluded_interviews"].items()]
    lines += ["", f"{'Model':<16}{'Micro-F1':<20}{'Macro-F1':<20}{'Paper':<7}Inputs"]
    for row in results["rows"]:
        paper = f"{row['paper']:.2f}" if row["paper"] else "-"
        if "unavailable" in row:
            lines.append(f"{row['model']:<16}{'-':<20}{'-':<20}{paper:<7}not run: {row['unavailable']}")
        else:
            micro, macro = (_with_interval(row, kind) for kind in ("micro", "macro"))
            inputs = row.get("face") or ", ".join(row.get("modalities", ()))
            lines.append(f"{row['model']:<16}{micro:<20}{macro:<20}{paper:<7}{inputs}".rstrip())
    for row in (row for row in results["rows"] if "confusion" in row):
        lines += ["", f"{row['model']:<16}" + "".join(f"{label:>10}" for label in LABELS)]
        for label, counts in zip(LABELS, row["confusion"], strict=True):
            lines.append(f"{'  true ' + label:<16}" + "".join(f"{count:>10}" for count in counts))
    return "\n".join([*lines, *(["", f"ANOVA: {results['plot']}"] if "plot" in results else [])])
