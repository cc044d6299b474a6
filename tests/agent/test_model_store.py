"""The hub's real client and cache, with a small hub of our own on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import hf_xet
import numpy as np
import onnx
import pytest
from huggingface_hub import constants
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store
from safetensors.numpy import save

from agent.models.store import ModelStore

WEIGHTS = save({"weight": np.arange(64, dtype=np.float32)})
VOICE = onnx.helper.make_model(onnx.helper.make_graph([], "a voice", [], [])).SerializeToString()
FILES = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": WEIGHTS}
for speaker in ("ann", "bob"):
    path = f"en/en_US/{speaker}/low/en_US-{speaker}-low.onnx"
    FILES |= {path: VOICE, f"{path}.json": json.dumps(speaker).encode()}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        name = path.partition("/resolve/")[2].partition("/")[2]
        if "/tree/" in path:
            listing = [{"type": "file", "path": key, "size": len(data), "oid": key} for key, data in hub.files.items()]
            body = json.dumps(listing).encode()
        else:
            body = hub.files.get(name) if name else json.dumps({"id": "some/model", "sha": hub.commit}).encode()
        if body is None or name in hub.withheld:
            self.send_error(403)
            return
        self.send_response(200)
        self.send_header("X-Repo-Commit", hub.commit)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.files, server.withheld, server.commit = [], dict(FILES), set(), "a" * 40
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_XET": False,
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def weights(tmp_path):
    """As a new run of Harken finds them."""
    return lambda name="some/model": ModelStore(tmp_path).hub_model(name) / "model.safetensors"


def test_weights_in_the_shared_blob_store_are_used_and_left_alone(hub, weights, tmp_path):
    blob = weights().resolve()
    (hashed,) = hf_xet.hash_files([str(blob)])
    assert publish_blob_to_shared_store(
        blob_path=str(blob), xet_hash=hashed.hash, cache_dir=tmp_path / "hub", expected_size=len(WEIGHTS)
    )
    before = {path: path.lstat().st_mtime_ns for path in (tmp_path / "hub").rglob("*")}
    hub.requests.clear()
    assert weights().resolve().name == hashed.hash != hashlib.sha256(WEIGHTS).hexdigest()
    assert (weights().read_bytes(), hub.requests) == (WEIGHTS, [])
    assert {path: path.lstat().st_mtime_ns for path in (tmp_path / "hub").rglob("*")} == before


@pytest.mark.parametrize("name", ["some/model", f"some/model@{'a' * 40}"])
def test_a_model_that_is_here_needs_no_connection(hub, weights, name):
    weights(name)
    hub.requests.clear()
    assert (weights(name).read_bytes(), hub.requests) == (WEIGHTS, [])


def test_a_voice_needs_no_connection_after_another_came_from_a_later_revision(hub, tmp_path):
    first = ModelStore(tmp_path).voice("en_US-ann-low")
    hub.commit = "b" * 40
    second = ModelStore(tmp_path).voice("en_US-bob-low")
    hub.requests.clear()
    assert [ModelStore(tmp_path).voice(f"en_US-{name}-low") for name in ("ann", "bob")] == [first, second]
    assert hub.requests == []


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-1])


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("damage", [cut_short, lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_a_damaged_model_is_an_error_until_it_can_be_fetched_again(hub, weights, name, damage):
    file = weights().with_name(name)
    damage(file.resolve())
    hub.withheld = {name}
    with pytest.raises(ValueError, match=r"some/model could not be downloaded .* run `harken fetch`"):
        weights()
    hub.withheld = set()
    assert weights().with_name(name).read_bytes() == FILES[name]


def test_a_file_that_is_never_loaded_may_hold_anything(hub, weights):
    hub.files["results.json"] = b"{}\n{}"
    assert weights().read_bytes() == WEIGHTS


def test_a_damaged_voice_is_fetched_again(hub, tmp_path):
    cut_short(ModelStore(tmp_path).voice("en_US-ann-low"))
    assert ModelStore(tmp_path).voice("en_US-ann-low").read_bytes() == VOICE


def test_half_a_download_is_never_taken_for_the_model_and_is_taken_up_again(hub, weights, monkeypatch):
    hub.withheld = {"model.safetensors"}
    for offline in (False, True):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
        with pytest.raises(ValueError, match="run `harken fetch`"):
            weights()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    hub.withheld = set()
    assert weights().read_bytes() == WEIGHTS


def test_a_model_that_is_published_without_a_part_or_broken_is_named(hub, weights):
    del hub.files["model.safetensors"]
    with pytest.raises(ValueError, match="has no safetensors weights"):
        weights()
    hub.files["model.safetensors"] = WEIGHTS[:-1]
    with pytest.raises(ValueError, match=r"model\.safetensors of other/model arrived damaged"):
        weights("other/model")


def test_a_damaged_model_in_the_users_folder_is_named_and_kept(weights, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(WEIGHTS[:-1])
    with pytest.raises(ValueError, match="is damaged; copy it there again"):
        weights(str(tmp_path))
    assert (tmp_path / "model.safetensors").exists()


def test_a_conversion_that_is_interrupted_is_made_again_and_a_whole_one_is_not(tmp_path):
    def interrupted(folder):
        (folder / "half.bin").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ModelStore(tmp_path).converted("small", interrupted)
    folder = ModelStore(tmp_path).converted("small", lambda folder: (folder / "model.bin").touch())
    assert ModelStore(tmp_path).converted("small", interrupted) == folder
    assert [path.name for path in folder.iterdir()] == ["model.bin"]
