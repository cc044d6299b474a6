"""Pairs each adapter with a base model that it fits."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from agent.models.store import ModelStore
from agent.settings.paths import SHIPPED_WEIGHTS, SMALL_WEIGHTS
from agent.settings.schema import NO_WEIGHTS, Settings
from dialogue.models.adapters import adapter_width


class Pairing(NamedTuple):
    base: Path
    adapters: tuple[Path, ...]


def base_name(settings: Settings, name: str) -> str:
    """A user's adapter for the smaller base model works without their naming that model."""
    own, small = getattr(settings.weights, name) not in ("", NO_WEIGHTS), SMALL_WEIGHTS.get(name)
    free_to_choose = own and not settings.was_given(f"models.{name}")
    if small and free_to_choose and adapter_width(settings.weights_file(name)) == adapter_width(small):
        return str(json.loads(small.with_suffix(".card.json").read_text(encoding="utf-8"))["base"])
    return str(getattr(settings.models, name))


def pair(settings: Settings, store: ModelStore, name: str) -> Pairing:
    """For `gee`, `speaker`, `focus`, `risk` or `loss`. Only a speaker can do without an adapter."""
    wanted, own = base_name(settings, name), getattr(settings.weights, name)
    if name == "speaker" and own == NO_WEIGHTS:
        return Pairing(store.hub_model(wanted), ())
    if own:
        adapter = settings.weights_file(name)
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
