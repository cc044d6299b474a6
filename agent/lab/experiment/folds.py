"""The paper's table: each model, cross-validated with no participant in two folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agent.lab.experiment.training import Example, Fold, Preset, predict, split_people, train_network
from perception.opportunity import LABELS
from perception.opportunity.network import Architecture

RESNET_WIDTH = 2048
VADER_NEUTRAL = 0.05

# Micro-F1 in Tavabi et al. (2019), by the source of the labels.
PAPER = {
    "raters": {"VADER": 0.58, "MFCC": 0.38, "eGeMAPS": 0.37, "AU+pose": 0.38, "ResNet": 0.46, "BERT": 0.64,
               "Static fusion": 0.69, "RNN fusion": 0.71},
    "wizard": {"VADER": 0.44, "MFCC": 0.36, "eGeMAPS": 0.35, "AU+pose": 0.35, "ResNet": 0.43, "BERT": 0.61,
               "Static fusion": 0.61, "RNN fusion": 0.61},
}  # fmt: skip


@dataclass(frozen=True)
class Design:
    """Which of an example's modalities a model reads, and how it joins them."""

    text: bool = False
    audio: bool = False
    face: bool = False
    fusion: Literal["rnn", "static"] = "static"

    def architecture(self, examples: Sequence[Example], preset: Preset) -> Architecture:
        """A modality that no example has gets width 0."""
        signals = [example.signals for example in examples if example.signals]
        text = max((len(example.text) for example in examples if example.text is not None), default=0)
        audio = max((item.audio.shape[-1] for item in signals if item.has_audio.any()), default=0)
        face = max((item.face.shape[-1] for item in signals if item.has_face.any()), default=0)
        return Architecture(
            text * self.text,
            audio * self.audio,
            face * self.face,
            self.fusion,
            preset.audio_stack,
            face == RESNET_WIDTH,
        )


def make_folds(people: Sequence[str], count: int, seed: int) -> list[Fold]:
    if not 2 <= count <= len(set(people)) or len(set(people)) < 4:
        raise ValueError(
            f"{count} folds need at least {max(count, 4)} people with labelled instances, and there are "
            f"{len(set(people))}; give more interviews or fewer --folds"
        )
    return split_people(people, count, seed)


def predict_fold(
    design: Design, examples: Sequence[Example], fold: Fold, preset: Preset, seed: int, device: str
) -> list[str]:
    train = [examples[row] for row in fold.train]
    network = train_network(design.architecture(examples, preset), train, preset, seed, device)
    return [LABELS[index] for index in predict(network, [examples[row] for row in fold.test], preset).argmax(1)]


def majority_fold(labels: Sequence[str], fold: Fold) -> list[str]:
    return [max(LABELS, key=[labels[row] for row in fold.train].count)] * len(fold.test)


def vader_labels(texts: Sequence[str]) -> list[str]:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyser = SentimentIntensityAnalyzer()
    scores = [analyser.polarity_scores(text)["compound"] for text in texts]
    return ["none" if abs(score) < VADER_NEUTRAL else "positive" if score > 0 else "negative" for score in scores]
