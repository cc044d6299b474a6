"""The GPU profile, as far as a CPU can check it."""

import pytest
import torch

from agent.models import hardware
from agent.models.hardware import Hardware, choose_device
from agent.models.loader import Models
from agent.settings.schema import load_settings
from dialogue.causes.gee import Gee
from dialogue.decoding.causal import CausalModel
from dialogue.models.spotter import Spotter
from perception.opportunity.detector import Detector, Trace

without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a machine where CUDA fails")


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(hardware, "_gpu_obstacle", lambda needed: None)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: False)


def test_a_gpu_brings_its_profile_and_the_users_settings_win(gpu):
    models = Models(load_settings(None, {"reply.emotions": 4}))
    assert (models.device, models.hardware.dtype) == ("cuda", torch.float16)
    assert models.settings.models.whisper == "openai/whisper-small"
    assert (models.settings.causes.emotions, models.settings.reply.emotions) == (32, 4)
    assert Hardware.choose(load_settings(None, {"precision": "float32"})).dtype == torch.float32
    assert Models(load_settings(None, {"device": "cpu"})).settings.models.whisper == "openai/whisper-base"


@pytest.mark.parametrize(("free", "message"), [(1e9, "1.0 GB free"), (80e9, "CUDA does not work")])
def test_an_unusable_gpu_is_explained(monkeypatch, capsys, free, message):
    def fail(*arguments, **options):
        raise RuntimeError("libcublas.so is missing")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 80e9))
    monkeypatch.setattr(torch, "ones", fail)
    assert choose_device("auto") == "cpu"
    assert message in capsys.readouterr().err
    with pytest.raises(ValueError, match="libcublas"):
        choose_device("cuda")


@without_gpu
def test_whisper_and_piper_fall_back_to_the_cpu_and_say_so(gpu, speak, capsys):
    models = Models(load_settings(None, {"models.whisper": "openai/whisper-base"}))
    assert "morning" in models.transcriber.transcribe(speak("Good morning to you."))
    assert models.voice.speak("Hello.").samples.any()
    messages = capsys.readouterr().err
    assert "Whisper runs on the CPU" in messages
    assert "Piper runs on the CPU" in messages


def test_half_precision_decides_as_full_precision_does(gpu, models):
    half, text = Hardware("cuda", 2, reduced=True), "My dog died."
    base, (weights,) = models.pairing("risk")
    risk = Spotter(base, weights, "cpu")
    half.speed_up(risk.tagger.encoder)
    assert risk.probability(None, text) == pytest.approx(models.risk.probability(None, text), abs=0.02)

    text_model = models.store.hub_model(models.detector.declaration.text_model)
    detector = Detector(models.settings.weights_file("detector"), text_model, "cpu")
    half.speed_up(detector.encoder.encoder)
    ours, full = (item.judge(None, text, Trace()).probabilities for item in (detector, models.detector))
    assert ours == pytest.approx(full, abs=0.02)

    pairing = models.pairing("gee")
    gee = Gee(CausalModel(*pairing, "cpu", half.dtype), pairing.adapters[0])
    assert gee.read(text, 2).cause_scores == pytest.approx(models.gee.read(text, 2).cause_scores, abs=0.1)
