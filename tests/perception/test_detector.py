from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from agent.lab.detector.calibration import calibrate
from perception.opportunity.checkpoint import read_declaration
from perception.opportunity.detector import Trace, Verdict
from perception.opportunity.metrics import Confusion
from perception.opportunity.network import Architecture, FusionNetwork
from perception.opportunity.signals import Signals, on_grid


def random_signals(steps, seed=0, face_width=2048):
    rng = np.random.default_rng(seed)
    audio, face = rng.normal(size=(steps, 20, 39)), rng.random((steps, face_width))
    return Signals(audio.astype(np.float32), rng.random(steps) < 0.8, face.astype(np.float32), rng.random(steps) < 0.6)


@pytest.mark.parametrize("size", [1, 7])
def test_the_shipped_detector_step_by_step_equals_its_batch_form(models, size):
    detector, signals, trace = models.detector, random_signals(30), Trace()
    for start in range(0, len(signals), size):
        trace = detector.advance(trace, signals[start : start + size])
    verdict = detector.judge(None, "it was a long week", trace)
    with torch.no_grad():
        text = detector.encoder.embed(None, "it was a long week").expand(2, -1)
        logits = detector.network(text, detector.network.batch([signals, random_signals(50, seed=1)]))
    assert list(verdict.probabilities.values()) == pytest.approx(logits[0].softmax(0).tolist(), abs=1e-5)
    assert verdict.probabilities != verdict.from_words


@pytest.mark.parametrize("fusion", ["rnn", "static"])
def test_what_lies_under_a_mask_changes_nothing(fusion):
    network = FusionNetwork(Architecture(0, 39, 8, fusion)).eval()
    signals = random_signals(12, face_width=8)
    garbled = replace(
        signals,
        audio=np.where(signals.has_audio[:, None, None], signals.audio, 99).astype(np.float32),
        face=np.where(signals.has_face[:, None], signals.face, 99).astype(np.float32),
    )
    first, second = network(None, network.batch([signals, garbled]))
    assert_close(first, second)


def test_missing_voice_and_face_leave_the_words_alone(models):
    trace = models.detector.advance(Trace(), on_grid(3, None, []))
    verdict = models.detector.judge(None, "I got the job", trace)
    assert verdict.probabilities == verdict.from_words
    assert verdict.modalities == {"text": True, "audio": False, "face": False}


def test_case_and_punctuation_change_nothing(models):
    texts = ("Well, um, I DIDN’T get the job!", "well i didn't get the job")
    first, second = (models.detector.judge(None, text, Trace()) for text in texts)
    assert first == second


def test_voice_and_face_cannot_reverse_the_words():
    fused, words = {"negative": 0.2, "positive": 0.7, "none": 0.1}, {"negative": 0.5, "positive": 0.4, "none": 0.1}
    assert Verdict(fused, words, {}).label(0.5) == "none"


def test_a_doubtful_polarity_is_no_label():
    chances = {"negative": 0.3, "positive": 0.65, "none": 0.05}
    assert [Verdict(chances, chances, {}).label(0.5, certainty) for certainty in (0.6, 0.85)] == ["positive", "none"]


def test_a_face_is_held_for_a_second():
    signals = on_grid(3, np.ones((250, 39), np.float32), [(0.5, np.ones(4, np.float32))])
    assert np.flatnonzero(signals.has_face).tolist() == [2, 3, 4, 5, 6]
    assert signals.has_audio.sum() == 12


def test_calibration_finds_the_temperature_of_overconfident_logits():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4000, 3)
    calibration = calibrate(2 * logits, torch.multinomial(logits.softmax(1), 1)[:, 0])
    assert calibration.temperature == pytest.approx(2, abs=0.2)


def test_f1_on_a_worked_example():
    confusion = Confusion.of(["negative", "negative", "positive", "none"], ["negative", "positive", "positive", "none"])
    assert (confusion.micro_f1, confusion.polarity_confusion) == (0.75, 0.25)
    assert confusion.macro_f1 == pytest.approx((2 / 3 + 2 / 3 + 1) / 3)


def test_a_file_that_is_no_checkpoint_is_named(tmp_path):
    (tmp_path / "x.safetensors").write_bytes(b"not weights")
    with pytest.raises(ValueError, match="is not a checkpoint"):
        read_declaration(tmp_path / "x.safetensors")
