"""Base models and voices from the Hugging Face hub. Only its own client writes to its cache.

The cache is asked first, so that a model that is here needs no connection.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from huggingface_hub import constants, hf_hub_download, scan_cache_dir, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import CacheNotFound
from safetensors import SafetensorError, safe_open

MODEL_FILES = ["*.json", "model*.safetensors", "merges.txt", "vocab.txt", "*.model", "*.jinja"]
LOADED_FILES = ["model*.safetensors*", "*config.json", "tokenizer.json", "vocab.*", "merges.txt"]


def snapshot(repository: str, revision: str | None) -> Path:
    """The folder of a model's weights, configuration and tokenizer."""
    options = {"revision": revision, "allow_patterns": MODEL_FILES, "ignore_patterns": ["*/*"]}
    folder = None
    with suppress(OSError, ValueError):  # It is not here, or only in part.
        folder = Path(snapshot_download(repository, local_files_only=True, **options))
    if not folder or _lacking(folder):
        with _downloading(repository):
            folder = Path(snapshot_download(repository, **options))
    for file in sorted({file for pattern in LOADED_FILES for file in folder.glob(pattern)}):
        _mend(repository, folder, file.name)
    if lacking := _lacking(folder):
        raise ValueError(f"{repository} has no {lacking} here; run `harken fetch` online, or name another model")
    return folder


def files(repository: str, names: list[str], what: str) -> Path:
    """The folder of a revision that holds these few files of a large repository."""
    folder = next((held for held in _revisions(repository, names[0]) if all((held / n).exists() for n in names)), None)
    if not folder:
        with _downloading(what):
            folder = _root(hf_hub_download(repository, names[0]), names[0])
            for name in names[1:]:
                hf_hub_download(repository, name, revision=folder.name)
    for name in names:
        _mend(repository, folder, name)
    return folder


def opens(file: Path) -> bool:
    """False for a file that is cut short, or is not of its kind."""
    try:
        if file.suffix == ".safetensors":
            safe_open(file, "numpy")
        elif file.suffix == ".onnx":
            onnx.load(file, load_external_data=False)
        elif file.suffix == ".json":
            json.loads(file.read_bytes())
        return file.stat().st_size > 0
    except (SafetensorError, DecodeError, ValueError, FileNotFoundError):
        return False


def _revisions(repository: str, name: str) -> Iterator[Path]:
    """The newest, then the others: fetching one file can move `main` on from the revision that holds another."""
    if isinstance(newest := try_to_load_from_cache(repository, name), str):
        yield _root(newest, name)
    with suppress(CacheNotFound):
        for cached in scan_cache_dir(constants.HF_HUB_CACHE).repos:
            if (cached.repo_type, cached.repo_id) == ("model", repository):
                yield from sorted(revision.snapshot_path for revision in cached.revisions)


def _root(file: str, name: str) -> Path:
    return Path(file).parents[name.count("/")]


def _mend(repository: str, folder: Path, name: str) -> None:
    if opens(folder / name):
        return
    with _downloading(f"the damaged {Path(name).name} of {repository}"):
        hf_hub_download(repository, name, revision=folder.name, force_download=True)
    if not opens(folder / name):
        raise ValueError(f"{name} of {repository} arrived damaged; run `harken fetch` again, or name another model")


def _lacking(folder: Path) -> str | None:
    index = folder / "model.safetensors.index.json"
    shards = set(json.loads(index.read_bytes()).get("weight_map", {}).values()) if opens(index) else ()
    needs = {
        "safetensors weights": ("model*.safetensors",),
        "config.json": ("config.json",),
        "tokenizer": ("tokenizer.json", "vocab.*", "*.model", "preprocessor_config.json"),
        **{shard: (shard,) for shard in shards},
    }
    return next(
        (what for what, patterns in needs.items() if not any(any(folder.glob(item)) for item in patterns)), None
    )


@contextmanager
def _downloading(what: str) -> Iterator[None]:
    print(f"Fetching {what}", file=sys.stderr)
    try:
        yield
    except Exception as error:  # The hub's client has no common base for its failures.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise ValueError(
            f"{what} could not be downloaded ({cause}); check its name, the connection and the room on the disk, "
            "then run `harken fetch`"
        ) from error
