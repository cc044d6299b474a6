import numpy as np
import torch
from transformers import AutoTokenizer, BertConfig, BertModel

from agent.lab.detector import fusion
from agent.lab.detector.examples import Example
from agent.lab.detector.training import Material, train_default_detector
from agent.lab.training.loop import Schedule
from dialogue.understanding.reader import Understanding, load_heads
from perception.face.embedding import FACE_WIDTH
from perception.opportunity import LABELS
from perception.opportunity.detector import Detector
from perception.speech.acoustics import MFCC_WIDTH

ANSWERS = {"negative": "my dog died", "positive": "i won a great prize", "none": "i take the bus"}


def test_words_voice_face_and_heads_are_each_learnt(models, tmp_path, monkeypatch):
    monkeypatch.setattr(fusion, "STEPS", 12)
    monkeypatch.setattr(fusion, "DURATIONS_S", (2,))
    rng = np.random.default_rng(0)
    material = Material(
        [
            Example(None, text, {"death": label == "negative"}, label, range(1, 3), is_real=True)
            for label, text in ANSWERS.items()
        ]
        * 2,
        {label: [rng.random(MFCC_WIDTH, np.float32) * np.ones((50, 1), np.float32)] for label in LABELS},
        {label: [rng.random(FACE_WIDTH, np.float32)] for label in LABELS},
    )
    base, out = tmp_path / "base", tmp_path / "detector.safetensors"
    torch.manual_seed(0)
    BertModel(BertConfig(hidden_size=24, intermediate_size=24, num_hidden_layers=1)).save_pretrained(base)
    AutoTokenizer.from_pretrained(models.pairing("risk").base).save_pretrained(base)
    figures = train_default_detector(base, "small", material, material, out, Schedule(30, 1e-2, 6), "cpu")
    for name in ("held_out_words", "unseen_actors", "unseen_faces"):
        assert figures[name]["micro_f1"] > 0.9, figures
    understanding = Understanding(Detector(out, base, "cpu").read, load_heads(out))
    assert [understanding.news(None, text).tells_of_death for text in ANSWERS.values()] == [True, False, False]
    assert understanding.focus(None, "My dog died.", "negative").of("My dog died.") == "dog died"
