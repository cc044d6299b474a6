"""Pairs each adapter with a base model that it fits."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from agent.model_store import ModelStore
from agent.paths import SHIPPED_WEIGHTS, SMALL_WEIGHTS
from agent.settings import NO_WEIGHTS, Settings
from dialogue.adapters import adapter_width


class Pairing(NamedTuple):
    base: Path
    adapters: tuple[Path, ...]


def pair(settings: Settings, store: ModelStore, name: str) -> Pairing:
    """For `gee`, `speaker`, `focus` or `risk`. Only a speaker can do without an adapter."""
    wanted, own = getattr(settings.models, name), getattr(settings.weights, name)
    if name == "speaker" and own == NO_WEIGHTS:
        return Pairing(store.hub_model(wanted), ())
    if own:
        adapter, small = settings.weights_file(name), SMALL_WEIGHTS.get(name)
        if small and not settings.was_given(f"models.{name}") and adapter_width(adapter) == adapter_width(small):
            wanted = json.loads(small.with_suffix(".card.json").read_text(encoding="utf-8"))["base"]
        return Pairing(store.hub_model(wanted), (adapter,))
    base = store.hub_model(wanted)
    config = read_config(base)
    shipped = [files[name] for files in (SHIPPED_WEIGHTS, SMALL_WEIGHTS) if name in files]
    fitting = [path for path in shipped if adapter_width(path) == config.get("hidden_size")]
    if name == "speaker" and not (fitting and config.get("model_type") == "llama"):
        return Pairing(base, ())
    return Pairing(base, tuple(fitting or shipped)[:1])


def read_config(base: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((base / "config.json").read_text(encoding="utf-8")))
    except (OSError, ValueError) as error:
        raise ValueError(f"{base} has no readable config.json; name a Hugging Face model or its folder") from error
