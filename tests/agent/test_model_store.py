"""Damaged models, against a stand-in for the hub's cache."""

import hashlib
import os

import pytest

from agent.models.store import ModelStore

WEIGHTS = b"the weights"


class Hub:
    """Like the real client, it trusts any file that is already there."""

    def __init__(self, folder):
        self.snapshot, self.blob = folder / "snapshot", folder / hashlib.sha256(WEIGHTS).hexdigest()
        self.snapshot.mkdir()
        for name in ("config.json", "tokenizer.json"):
            (self.snapshot / name).write_text("{}")
        self.calls, self.serves = 0, [WEIGHTS] * 9

    def download(self, *arguments, **options):
        self.calls += 1
        if not self.blob.exists() and (content := self.serves.pop(0)):
            self.blob.write_bytes(content)
        if self.blob.exists() and not (self.snapshot / "model.safetensors").exists():
            (self.snapshot / "model.safetensors").symlink_to(self.blob)
        return self.snapshot


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path)
    monkeypatch.setattr("agent.models.store.snapshot_download", hub.download)
    return hub


def weights_of(store):
    return (store.hub_model("some/model") / "model.safetensors").read_bytes()


def rot(path):
    before = path.stat()
    path.write_bytes(path.read_bytes().upper())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"the"), lambda path: path.unlink(), rot])
def test_a_damaged_model_is_fetched_again_and_a_whole_one_is_not(hub, tmp_path, damage):
    assert weights_of(ModelStore(tmp_path)) == weights_of(ModelStore(tmp_path)) == WEIGHTS
    assert hub.calls == 1
    damage(hub.blob)
    store = ModelStore(tmp_path)
    if damage is rot:
        store.read_everything_once()
    assert (weights_of(store), hub.calls) == (WEIGHTS, 2)


def test_a_download_that_arrives_short_is_tried_again(hub, tmp_path):
    hub.serves[0] = b"the"
    assert weights_of(ModelStore(tmp_path)) == WEIGHTS


def test_offline_a_damaged_model_is_an_error_until_it_is_fetched(hub, tmp_path):
    store = ModelStore(tmp_path)
    weights_of(store)
    hub.blob.write_bytes(b"the")
    hub.serves[:2] = [None, None]
    with pytest.raises(ValueError, match=r"damaged .* `harken fetch`"):
        weights_of(store)
    assert weights_of(store) == WEIGHTS


def test_part_of_a_model_is_never_taken_for_all_of_it(hub, tmp_path):
    (hub.snapshot / "tokenizer.json").unlink()
    with pytest.raises(ValueError, match="no tokenizer here"):
        weights_of(ModelStore(tmp_path))
    (hub.snapshot / "tokenizer.json").write_text("{}")
    assert (weights_of(ModelStore(tmp_path)), hub.calls) == (WEIGHTS, 2)


def test_a_cache_with_only_a_receipt_needs_no_network(hub, tmp_path):
    hub.download()
    (tmp_path / "models").mkdir()
    (tmp_path / "models/some--model.receipt").write_text(f"{hub.snapshot}\nconfig.json\nmodel.safetensors")
    assert (weights_of(ModelStore(tmp_path)), hub.calls) == (WEIGHTS, 1)


def test_a_damaged_conversion_is_made_again(tmp_path):
    def convert():
        return ModelStore(tmp_path).converted("small", lambda folder: (folder / "model.bin").write_bytes(WEIGHTS))

    (convert() / "model.bin").write_bytes(b"the")
    assert (convert() / "model.bin").read_bytes() == WEIGHTS
