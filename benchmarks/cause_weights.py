"""Fits the cause ranking's mixing weights on the tuning half of EmoCause's valid split. It needs $HARKEN_DATA."""

import argparse

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from tqdm import tqdm

from agent.lab.data.emocause import recall
from agent.lab.data.situations import choose_situations
from agent.models.loader import Models
from agent.settings.schema import load_settings
from dialogue.causes.ranking import WordFeatures, rank_causes, weigh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=700)
    models, choices = Models(load_settings()), []
    for item in tqdm(choose_situations("valid", None, "tune", parser.parse_args().limit, 0)[0]):
        reading = models.gee.read(item.text, models.settings.causes.emotions)
        evidence, causes = (
            weigh(item.text, reading),
            [cause for cause in rank_causes(item.text, reading) if cause.score],
        )
        if causes:
            shares = [recall([cause.word], item.causes, 1) for cause in causes]
            choices.append((np.array([evidence[cause.position] for cause in causes]), np.array(shares)))

    def loss(weights: np.ndarray) -> float:
        return -sum(shares @ log_softmax(evidence @ weights) for evidence, shares in choices)

    print(WordFeatures(*minimize(loss, np.zeros(len(WordFeatures._fields))).x.round(1).tolist()))


if __name__ == "__main__":
    main()
