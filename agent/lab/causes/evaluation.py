"""`harken eval causes`: the cause table of Kim et al., with stronger baselines and our own ranking."""

import math
import random
import statistics
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agent.lab.causes import baselines
from agent.lab.causes.baselines import Ranking
from agent.lab.data.emocause import LabelledSituation, recall
from agent.lab.data.empathetic_dialogues import read_situations
from agent.lab.data.folder import find_data
from agent.lab.data.situations import choose_situations
from agent.lab.figures.intervals import describe, mean_with_interval
from agent.lab.figures.tables import table
from agent.lab.training.cached_weights import cached_classifier
from agent.lab.training.classifier import Labelled, TextClassifier
from agent.lab.training.loop import Schedule
from agent.models.loader import Models
from dialogue.causes.emotions import EMOTIONS
from dialogue.causes.gee import Gee
from dialogue.causes.ranking import WEIGHTS, WordFeatures, rank_causes

KS = (1, 3, 5)
ATTENTION_SCHEDULE = Schedule(epochs=0.25, learning_rate=1e-3, batch_size=32)
# Each method, and the paper's recall for it on the test split.
METHODS = {
    "random": (10.7, 30.6, 48.5),
    "rake": (12.7, 35.8, 55.0),
    "lexicon": (13.4, 36.2, 49.3),
    "bert_attention": (13.8, 40.6, 61.2),
    "rarest_word": None,
    "gee_paper": (17.3, 48.1, 68.4),
    "default_without_gee": None,
    "default": None,
}


def evaluate_causes(
    models: Models, split: str, data: Path | None, half: str | None, limit: int | None, methods: Sequence[str] | None
) -> dict[str, Any]:
    if unknown := set(methods or ()) - set(METHODS):
        raise ValueError(f"there is no method called {min(unknown)}; choose from {', '.join(METHODS)}")
    seed = models.settings.seed
    situations, about = choose_situations(split, data, half, limit, seed)
    rankers = _rankers(models, data, [name for name in METHODS if name in (methods or METHODS)])
    rankings = [{name: rank(item.text) for name, rank in rankers.items()} for item in tqdm(situations, "Ranking")]
    rows = {name: _row([item[name] for item in rankings], situations) for name in rankers}
    if with_gee := rows.keys() & {"gee_paper", "default"}:
        perplexity = _perplexity(models.gee, situations)
        for name in with_gee:
            rows[name]["perplexity"] = perplexity
    margin = None
    if {"default", "rarest_word"} <= rows.keys():
        pairs = [
            (item["default"].words, item["rarest_word"].words, gold.causes)
            for item, gold in zip(rankings, situations, strict=True)
        ]
        margin = {
            str(k): mean_with_interval(
                [recall(ours, gold, k) - recall(rare, gold, k) for ours, rare, gold in pairs], seed
            )
            for k in KS
        }
    return about | {"methods": rows, "default_minus_rarest_word": margin}


def _rankers(models: Models, data: Path | None, names: Sequence[str]) -> dict[str, Callable[[str], Ranking]]:
    read = lru_cache(maxsize=1)(lambda text: models.gee.read(text, models.settings.causes.emotions))

    def ours(weights: WordFeatures, text: str) -> Ranking:
        emotions = list(read(text).emotions) if weights.gee else None
        return Ranking([cause.word for cause in rank_causes(text, read(text), weights)], emotions)

    rankers: dict[str, Callable[[str], Ranking]] = {
        "random": partial(baselines.random_words, rng=random.Random(models.settings.seed)),
        "rake": baselines.rake_words,
        "lexicon": baselines.lexicon_words,
        "rarest_word": baselines.rarest_words,
        "gee_paper": lambda text: baselines.paper_gee_words(models.gee, text),
        "default_without_gee": partial(ours, WEIGHTS._replace(gee=0)),
        "default": partial(ours, WEIGHTS),
    }
    if "bert_attention" in names:
        rankers["bert_attention"] = partial(baselines.attention_words, _emotion_classifier(models, data))
    return {name: rankers[name] for name in names}


def _emotion_classifier(models: Models, data: Path | None) -> TextClassifier:
    situations = read_situations(find_data(data, "empatheticdialogues/train.csv"))
    examples = [Labelled((text,), EMOTIONS.index(emotion)) for emotion, text in situations]
    base = models.settings.models.emotion_classifier
    return cached_classifier(models, "emotion", base, len(EMOTIONS), examples, ATTENTION_SCHEDULE)


def _row(rankings: Sequence[Ranking], situations: Sequence[LabelledSituation]) -> dict[str, Any]:
    pairs = list(zip(rankings, situations, strict=True))
    recalls = {str(k): statistics.mean(recall(found.words, gold.causes, k) for found, gold in pairs) for k in KS}
    accuracy = {
        str(k): statistics.mean(gold.emotion in (found.emotions or [])[:k] for found, gold in pairs) for k in (1, 5)
    }
    return {
        "recall": {k: round(value, 4) for k, value in recalls.items()},
        "emotion": {k: round(value, 4) for k, value in accuracy.items()} if rankings[0].emotions else None,
        "perplexity": None,
    }


def _perplexity(gee: Gee, situations: Sequence[LabelledSituation]) -> float:
    """A token of each situation, given its labelled emotion."""
    total, count = 0.0, 0
    for item in tqdm(situations, "Perplexity"):
        tokens = gee.model.encode(" " + " ".join(item.text.split()))[: baselines.PAPER_TOKENS]
        total, count = total - float(gee.score_tokens(tokens, [item.emotion])[0].sum()), count + len(tokens)
    return round(math.exp(total / count), 2)


def describe_causes(results: dict[str, Any]) -> str:
    rows = [["Method", "Recall at 1 / 3 / 5", "Emotion top-1 / 5", "Perplexity", "The paper, on test"]]
    for name, row in results["methods"].items():
        recalls = " / ".join(f"{100 * value:.1f}" for value in row["recall"].values())
        emotion = " / ".join(f"{value:.2f}" for value in (row["emotion"] or {}).values())
        rows.append([name, recalls, emotion, str(row["perplexity"] or ""), " / ".join(map(str, METHODS[name] or ()))])
    lines = [f"EmoCause {results['split']}, half: {results['half']}, n = {results['n']}", "", table(rows)]
    if margin := results["default_minus_rarest_word"]:
        lines += [
            "",
            "default minus rarest_word (95% interval): "
            + " / ".join(describe(item, 100, 1) for item in margin.values()),
        ]
    if results["split"] != "test":
        lines += ["", "Test has more gold words a situation than valid, so recall on the two cannot be compared."]
    return "\n".join(lines)
