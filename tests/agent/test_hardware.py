"""The GPU profile, with stand-ins for CUDA's libraries, and a machine that cannot find faces."""

import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import ctranslate2
import pytest
import soundfile
import torch

from agent.commands.doctor import Caution, Doctor
from agent.models import gpu_whisper, hardware
from agent.models.hardware import Hardware, choose_device
from agent.models.loader import Models
from agent.models.store import ModelStore
from agent.replay.evidence import open_source
from agent.settings.schema import load_settings
from agent.study.lock import check_lock, lock_study
from agent.study.plan import Study
from dialogue.causes.gee import Gee
from dialogue.decoding.causal import CausalModel
from dialogue.risk.classifier import RiskClassifier
from perception.opportunity.detector import Detector, Trace
from perception.recordings.sources import find_sources
from perception.speech import transcription

without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a machine where CUDA fails")


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(hardware, "_gpu_obstacle", lambda needed: None)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: False)
    cuda = SimpleNamespace(has_cublas=True, is_full=False, loaded=[])

    def load_library(path, winmode):
        if not cuda.has_cublas:
            raise OSError("cannot open shared object file")
        cuda.loaded.append(path)

    monkeypatch.setattr(gpu_whisper, "ctypes", SimpleNamespace(CDLL=load_library))
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda device: {"float16"})
    return cuda


@pytest.fixture
def on_gpu(gpu, models, monkeypatch):
    """Makes `Models` whose Whisper is a stand-in that tells what it was loaded from."""

    def load_whisper(model, device, threads):
        if device == "cuda" and (gpu.is_full or not gpu.loaded):
            raise RuntimeError("CUDA failed with error out of memory")
        return SimpleNamespace(name=model.as_posix(), device=device)

    def make(settings=None):
        made = Models(settings or load_settings())
        made.detector, made.voice = models.detector, SimpleNamespace(device="cpu")
        return made

    monkeypatch.setattr(transcription, "Transcriber", load_whisper)
    monkeypatch.setattr(ModelStore, "whisper", lambda store, name: Path(name))
    return make


@pytest.fixture
def quick_digests(monkeypatch):
    monkeypatch.setattr("agent.models.loader.sha256", str)


def models_check(models):
    return Doctor(models.settings, lambda: models, "127.0.0.1", 0, Path())._stored_models()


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


@pytest.mark.parametrize(
    ("has_cublas", "is_full", "name", "device"),
    [(True, False, "small", "cuda"), (False, False, "base", "cpu"), (True, True, "small", "cpu")],
)
def test_the_records_name_the_whisper_that_ran_here_and_in_a_worker(gpu, on_gpu, has_cublas, is_full, name, device):
    gpu.has_cublas, gpu.is_full = has_cublas, is_full
    here, ran = on_gpu(), (f"openai/whisper-{name}", device)
    for models in (here, on_gpu(pickle.loads(pickle.dumps(here.settings)))):
        assert models.settings.without_secrets()["models"]["whisper"] == ran[0]
        assert (models.provenance["whisper"], models.provenance["whisper_device"]) == ran
        assert (models.transcriber.name, models.transcriber.device) == ran


def test_each_recogniser_has_a_cache_key_of_its_own(gpu, on_gpu, models, tmp_path):
    soundfile.write(tmp_path / "talk.wav", [0.0] * 1600, 16000)
    (source,) = find_sources([tmp_path / "talk.wav"])

    def key(models):
        with open_source(models, source, None, asr=True) as opened:
            return opened.key

    keys = [key(on_gpu())]
    gpu.is_full = True
    keys.append(key(on_gpu()))
    gpu.has_cublas = False
    keys.append(key(on_gpu()))
    assert len(set(keys)) == 3
    assert keys[-1] == key(models)


def test_without_cublas_the_lock_and_the_doctor_name_the_cpus_whisper(gpu, on_gpu, models, quick_digests):
    gpu.has_cublas = False
    same_speaker = load_settings(None, {"models.speaker": models.settings.models.speaker})
    assert on_gpu(same_speaker).digests() == models.digests()
    with pytest.raises(Caution, match=r"speaker on cuda; Whisper \(openai/whisper-base\) on cpu.*\[gpu\]"):
        models_check(on_gpu())


def test_cublas_is_loaded_from_the_package_that_pip_installed(gpu, monkeypatch, tmp_path):
    (about := tmp_path / "nvidia_cublas_cu12-12.9.dist-info").mkdir()
    (about / "METADATA").write_text("Name: nvidia-cublas-cu12")
    (about / "RECORD").write_text(f"{gpu_whisper.CUBLAS},,")
    (tmp_path / gpu_whisper.CUBLAS).touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert gpu_whisper.gpu_whisper_obstacle() is None
    assert gpu.loaded == [str(tmp_path / gpu_whisper.CUBLAS)]


def test_a_damaged_conversion_says_how_to_mend_it(tmp_path):
    (tmp_path / "models/openai--whisper-base-int8").mkdir(parents=True)
    (tmp_path / "models/openai--whisper-base-int8/model.bin").write_bytes(b"half")
    with pytest.raises(ValueError, match=r"whisper-base-int8 does not load .* delete that folder and run `harken fe"):
        _ = Models(load_settings(None, {"cache": tmp_path, "device": "cpu"})).transcriber


@pytest.mark.usefixtures("quick_digests")
@pytest.mark.parametrize("missing", ["library", "model"])
def test_with_no_face_finder_the_face_is_masked_and_all_say_so(models, monkeypatch, capsys, tmp_path, missing):
    def refuse(store, own_copy):
        raise ValueError("pip could not download it")

    study = Study.create(tmp_path, 1, ["focused"], None)
    lock_study(study, models)
    if missing == "library":
        monkeypatch.delitem(sys.modules, "perception.face.alignment")
        monkeypatch.setitem(sys.modules, "mediapipe", None)
    else:
        monkeypatch.setattr(ModelStore, "face_finder", refuse)
    blind = Models(models.settings)
    blind.detector, blind.voice = models.detector, SimpleNamespace(device="cpu")
    with pytest.raises(Caution, match="The face is masked"):
        models_check(blind)
    assert (blind.face_kind, blind.provenance["face"]) == (None, None)
    assert capsys.readouterr().err.count("The face is masked") == 1
    with pytest.raises(ValueError, match="the face finder cannot be had"):
        check_lock(study, blind)


@without_gpu
def test_whisper_and_piper_fall_back_to_the_cpu_and_say_so(gpu, speak, capsys):
    models = Models(load_settings(None, {"models.whisper": "openai/whisper-base"}))
    assert "morning" in models.transcriber.transcribe(speak("Good morning to you.")).text
    assert models.voice.speak("Hello.").samples.any()
    messages = capsys.readouterr().err
    assert "Whisper runs on the CPU" in messages
    assert "Piper runs on the CPU" in messages


def test_half_precision_decides_as_full_precision_does(gpu, models):
    half, text = Hardware("cuda", 2, reduced=True), "My dog died."
    base, (weights,) = models.pairing("risk")
    risk = RiskClassifier(base, weights, "cpu")
    half.speed_up(risk.encoder)
    assert risk.score(None, text).risk == pytest.approx(models.risk.score(None, text).risk, abs=0.02)

    text_model = models.store.hub_model(models.detector.declaration.text_model)
    detector = Detector(models.settings.weights_file("detector"), text_model, "cpu")
    half.speed_up(detector.encoder.encoder)
    ours, full = (item.judge(None, text, Trace()).probabilities for item in (detector, models.detector))
    assert ours == pytest.approx(full, abs=0.02)

    pairing = models.pairing("gee")
    gee = Gee(CausalModel(*pairing, "cpu", half.dtype), pairing.adapters[0])
    assert gee.read(text, 2).cause_scores == pytest.approx(models.gee.read(text, 2).cause_scores, abs=0.1)
