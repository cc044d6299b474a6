"""Pairs each adapter with a base model that it fits."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from agent.models.store import ModelStore
from agent.settings.paths import SHIPPED_SPEAKERS
from agent.settings.schema import NO_WEIGHTS, Settings
from dialogue.models.adapters import adapter_width


class Pairing(NamedTuple):
    base: Path
    adapters: tuple[Path, ...]


def base_name(settings: Settings, name: str) -> str:
    """A user's adapter for a smaller speaker works without their naming that model."""
    if (
        name == "speaker"
        and settings.weights.speaker not in ("", NO_WEIGHTS)
        and not settings.was_given("models.speaker")
    ):
        for shipped in _speakers_of_width(adapter_width(settings.weights_file(name))):
            return str(json.loads(shipped.with_suffix(".card.json").read_text(encoding="utf-8"))["base"])
    return str(getattr(settings.models, name))


def pair(settings: Settings, store: ModelStore, name: str) -> Pairing:
    """For `gee`, `speaker`, `risk`, or a user's `focus` or `loss`. Only a speaker can do without an adapter."""
    base, own = store.hub_model(base_name(settings, name)), getattr(settings.weights, name)
    if name != "speaker" or own not in ("", NO_WEIGHTS):
        return Pairing(base, (settings.weights_file(name),))
    config = read_config(base)
    is_tuned = not own and config.get("model_type") == "llama"
    return Pairing(base, _speakers_of_width(config.get("hidden_size")) if is_tuned else ())


def critic_file(settings: Settings, speaker: Pairing) -> Path | None:
    if settings.weights.critic:
        return settings.weights_file("critic")
    shipped = (path.with_stem(f"{path.stem}-critic") for path in speaker.adapters if path in SHIPPED_SPEAKERS)
    return next((path for path in shipped if path.exists()), None)


def _speakers_of_width(width: int | None) -> tuple[Path, ...]:
    return tuple(path for path in SHIPPED_SPEAKERS if adapter_width(path) == width)


def read_config(base: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((base / "config.json").read_text(encoding="utf-8")))
    except (OSError, ValueError) as error:
        raise ValueError(f"{base} has no readable config.json; name a Hugging Face model or its folder") from error
