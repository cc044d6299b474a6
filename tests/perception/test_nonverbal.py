"""The shipped detector with unseen actors and faces: they help, and never overrule."""

import random
from statistics import mean

import numpy as np
import pytest

from agent.lab.data.examples import DATA
from agent.lab.detector.acted import face_bank, voice_bank
from agent.lab.detector.fusion import acted_signals
from agent.settings.paths import MFCC_CONFIG
from perception.opportunity.detector import Trace
from perception.opportunity.signals import on_grid
from perception.speech.acoustics import mfcc_of
from tests.support import portrait, quiet, read_lines

DEATHS = (
    "my husband died in the spring",
    "ha he always said he'd go first and he did we buried him on friday",
    "she was the funniest person I ever knew and she passed away last year",
)
VAGUE = (
    *("it was quite a week", "well it finally happened", "things have changed a lot", "I got the results back"),
    *("I moved out last month", "I left my job", "my son moved out", "it's been a long year", "I sold the house"),
    *("I retired in June", "we are moving again", "my sister is staying with us", "I have been very busy"),
    *("I saw my father again", "it's been different", "I start on Monday", "I have a lot of time now"),
    *("I went back to school", "the kids are growing up", "I'm getting by", "it was a surprise", "I live alone now"),
    *("the commute is long", "I'm a bit tired", "work is a bit slow", "I sleep about six hours"),
)


@pytest.fixture(scope="module")
def shown(models, data):
    voices = voice_bank(data / "ravdess", MFCC_CONFIG, unseen=True, seed=0)
    faces = face_bank(data / "fer2013/validation.zip", models.faces, 40)

    def shown(feeling, count):
        rng = random.Random(0)
        sequences = [acted_signals(voices, faces, feeling, feeling, rng.choice((3, 6, 20)), rng) for _ in range(count)]
        return [models.detector.advance(Trace(), signals) for signals in sequences]

    return shown


@pytest.mark.data
@pytest.mark.parametrize("feeling", ["negative", "positive"])
def test_they_move_the_verdict_on_ambiguous_words(models, shown, feeling):
    chances = [models.detector.judge(None, text, Trace()).probabilities for text in VAGUE]
    ambiguous = [text for text, chance in zip(VAGUE, chances, strict=True) if 0.2 < chance[feeling] < 0.6]
    verdicts = [models.detector.judge(None, text, trace) for text in ambiguous for trace in shown(feeling, 8)]
    assert mean(item.probabilities[feeling] - item.from_words[feeling] for item in verdicts) > 0.03
    changed = [item for item in verdicts if models.label(item) == feeling]
    assert any(item.from_words[feeling] < models.threshold for item in changed)


@pytest.mark.data
def test_a_neutral_voice_and_face_cost_the_words_little(models, shown):
    cases, right = 4 * read_lines(DATA / "cases/interview.jsonl"), []  # Each with four voices and faces.
    for case, trace in zip(cases, shown("none", len(cases)), strict=True):
        verdict = models.detector.judge(case["question"], case["text"], trace)
        alone = type(verdict)(verdict.from_words, verdict.from_words, {})
        right.append([models.label(item) == case["label"] for item in (alone, verdict)])
    words, fused = np.mean(right, 0)
    assert fused >= max(words - 0.035, 0.9)  # The cost is given in docs/results.md.


@pytest.mark.data
def test_a_smile_or_laugh_never_makes_a_death_good_news(models, shown):
    traces = shown("positive", 10)
    assert "positive" not in {models.detector.judge(None, text, trace).label(0) for text in DEATHS for trace in traces}


@pytest.mark.parametrize(
    ("text", "label"),
    [("I lost my job and I am very scared", "negative"), ("We just had a healthy baby and I am thrilled", "positive"),
     ("I live on the second floor", "none")],
)  # fmt: skip
def test_gain_noise_and_darkness_flip_no_clear_case(models, speak, text, label):
    speech = speak(text)
    noise = quiet(10, 0.05)[: len(speech)]
    for audio, light in ((speech, 1), (speech * 0.01, 1), (speech * 10, 0.15), (speech + noise, 0.15)):
        face = models.faces.read((portrait() * light).astype(np.uint8))
        faces = [] if face is None else [(second, face) for second in range(3)]
        trace = models.detector.advance(Trace(), on_grid(2.4, mfcc_of(audio, MFCC_CONFIG), faces))
        assert models.label(models.detector.judge(None, text, trace)) == label
