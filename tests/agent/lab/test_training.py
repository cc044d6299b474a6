import csv
import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from agent.lab.bereavement.examples import read_bereavements
from agent.lab.causes.shortlist import train_shortlist
from agent.lab.data.empathetic_dialogues import Situation
from agent.lab.data.examples import DATA, read_listening
from agent.lab.data.people import read_accounts
from agent.lab.training import loop as training
from agent.lab.training.adapters import add_lora, load_adapter, save_adapter
from agent.lab.training.checkpoints import Checkpoint
from agent.lab.training.loop import Schedule, fit, run_steps
from dialogue.causes.shortlist import EmotionShortlist
from dialogue.models.adapters import merge_adapter
from dialogue.text.words import plain
from tests.support import read_lines

SCHEDULE = Schedule(epochs=6, learning_rate=0.05, batch_size=4)
POINTS = [index / 16 for index in range(16)]


def base_model(width=4):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(width, 4), nn.Dropout(0.1))


def train(checkpoint, fail_after=None, points=POINTS):
    model, losses = base_model(), []
    add_lora(model, 2, ["0"])

    def loss_of(batch):
        if len(losses) == fail_after:
            raise KeyboardInterrupt
        inputs = torch.tensor(batch)[:, None].expand(-1, 4)
        losses.append((model(inputs) - 3 * inputs).square().mean())
        return losses[-1]

    fit(model, points, lambda point: 1, loss_of, SCHEDULE, checkpoint)
    return model, losses


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", -1)
    whole, losses = train(tmp_path / "whole")
    assert sum(losses[-4:]) < sum(losses[:4]) / 2
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "parts", fail_after=9)
    resumed, rest = train(tmp_path / "parts")
    assert len(rest) == len(losses) - 9
    assert_close(resumed.state_dict(), whole.state_dict())
    with pytest.raises(ValueError, match="other data"):
        train(tmp_path / "parts", points=POINTS[1:])


def test_a_resumed_run_keeps_the_best_step_from_before(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", -1)

    def climb(fail_at=None):
        model = nn.Linear(1, 1, bias=False)
        nn.init.zeros_(model.weight)

        def loss_at(step):
            if step == fail_at:
                raise KeyboardInterrupt
            return -model.weight.sum()

        optimizer, checkpoint = torch.optim.Adam(model.parameters()), Checkpoint(tmp_path / "checkpoint", "a")
        run_steps(model, optimizer, [1.0] * 8, loss_at, 0, checkpoint, lambda: -abs(model.weight.item() - 3.2), 2)
        return model.weight.item()

    with pytest.raises(KeyboardInterrupt):
        climb(fail_at=6)
    assert climb() == pytest.approx(4)


def test_a_damaged_checkpoint_and_a_lack_of_examples_are_named(tmp_path):
    (tmp_path / "torn").write_bytes(b"not weights")
    with pytest.raises(ValueError, match="torn is damaged"):
        train(tmp_path / "torn")
    with pytest.raises(ValueError, match="no examples"):
        train(tmp_path / "checkpoint", points=[])


def test_a_merged_adapter_is_the_trained_model(tmp_path):
    trained, _ = train(tmp_path / "checkpoint")
    save_adapter(trained, tmp_path / "a.safetensors")
    merged = base_model().eval()
    merge_adapter(merged, tmp_path / "a.safetensors")
    assert_close(merged(torch.eye(4)), trained(torch.eye(4)), atol=5e-3, rtol=0)
    with pytest.raises(ValueError, match="another base model"):
        merge_adapter(base_model(width=5), tmp_path / "a.safetensors")


def test_further_training_starts_from_the_saved_adapter(tmp_path):
    trained, _ = train(tmp_path / "checkpoint")
    save_adapter(trained, tmp_path / "a.safetensors")
    same, other = base_model().eval(), base_model()
    add_lora(same, 2, ["0"])
    add_lora(other, 3, ["0"])
    load_adapter(same, tmp_path / "a.safetensors")
    assert_close(same(torch.eye(4)), trained(torch.eye(4)), atol=5e-3, rtol=0)
    with pytest.raises(ValueError, match="another model"):
        load_adapter(other, tmp_path / "a.safetensors")


def test_the_shortlist_counts_a_word_once_a_situation_and_leaves_out_rare_ones(tmp_path):
    situations = [Situation("sad", "Funeral, funeral")] * 5 + [Situation("proud", "medal")] * 5
    train_shortlist([*situations, Situation("proud", "rare")], tmp_path / "shortlist")
    evidence = EmotionShortlist(tmp_path / "shortlist").evidence("a rare funeral")
    expected = [math.log(2 * 5.4 / 5.8), 0, math.log(2 * 0.4 / 5.8)]
    assert [evidence[emotion] for emotion in ("sad", "angry", "proud")] == pytest.approx(expected, abs=0.002)


def test_the_listening_examples_are_whole():
    examples = read_listening()
    assert len(examples) >= 3000
    for example in examples:
        assert (example.label == "none") == (not example.reply) == (not example.focus)
        assert example.focus in example.text


def test_no_case_is_a_training_example():
    trained = {plain(example.text) for example in [*read_listening(), *read_bereavements()]}
    trained |= {
        plain(row["text"])
        for name in ("risk", "risk_replies", "wishes", "turns")
        for row in read_lines(DATA / f"{name}.jsonl")
    }
    cases = {plain(case["text"]) for path in (DATA / "cases").glob("*.jsonl") for case in read_lines(path)}
    assert not {text for text in cases & trained if len(text.split()) > 2}  # A bare "yes" belongs to everyone.


@pytest.mark.data
def test_the_risk_labels_name_real_texts_from_the_training_part_alone(data):
    parts = {account.key: account.part for account in read_accounts(data, "cssrs")}
    with (DATA / "risk_labels.csv").open(encoding="utf-8") as file:
        labelled = [parts[row["key"]] for row in csv.DictReader(file) if row["source"] == "cssrs"]
    assert labelled == ["train"] * list(parts.values()).count("train")
