"""Holds a study to one version of Harken, one protocol, one set of settings and one set of models."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import agent
from agent.records.log import now
from agent.settings.paths import WEB_CLIENT
from agent.study.plan import Study
from dialogue.policy.protocol import Protocol

if TYPE_CHECKING:
    from agent.models.loader import Models

# These cannot change what a participant meets, or name files whose contents are locked instead.
_FREE = {
    **dict.fromkeys(("cache", "device", "threads", "models", "weights", "server", "replay", "causes"), True),
    "interview": {"protocol"},
    "study": {"retention_days"},
}


def lock_study(study: Study, models: "Models") -> None:
    plan = study.plan
    if plan.lock:
        check_lock(study, models)
    else:
        study.save(plan.model_copy(update={"lock": {"at": now(), "harken": _this_harken(), **_lockable(models)}}))


def check_lock(study: Study, models: "Models") -> None:
    if not (lock := study.plan.lock):
        return
    if (then := lock.get("harken")) and then != (present := _this_harken()):  # The first release's locks lack it.
        raise ValueError(
            f"the study in {study.folder} is locked to Harken's {_named(then)}, and this is {_named(present)}; "
            "finish it on the version that locked it (docs/study.md), or begin a new study in another folder"
        )
    locked = {key: lock[key] for key in ("settings", "models")}
    # Through the class, so that keys which a later release adds take their defaults on both sides.
    locked["protocol"] = Protocol.model_validate(lock["protocol"]).model_dump(mode="json")
    if differences := dict(_differences(locked, _lockable(models), "")):
        place, values = next(iter(differences.items()))
        more = f" and in {len(differences) - 1} more" if len(differences) > 1 else ""
        raise ValueError(
            f"the study in {study.folder} is locked, and this run differs in {place} ({values}){more}; "
            + _remedy(list(differences), models)
        )


def _this_harken() -> dict[str, str]:
    """With a hash of the code that an interview runs, as a checkout changes between version numbers."""
    root, digest = Path(agent.__file__).parents[1], hashlib.sha256()
    code = [file for package in ("agent", "dialogue", "perception") for file in (root / package).rglob("*.py")]
    pages = [file for file in WEB_CLIENT.rglob("*") if file.suffix in (".html", ".js", ".css", ".svg")]
    sources = [file.read_bytes() for file in (*code, *pages) if not file.is_relative_to(root / "agent/lab")]
    for source in sorted(source.replace(b"\r\n", b"\n") for source in sources):
        digest.update(source)
    return {"version": agent.__version__, "code_sha256": digest.hexdigest()}


def _named(harken: dict[str, str]) -> str:
    return f"version {harken['version']} (code {harken['code_sha256'][:8]})"


def _remedy(places: list[str], models: "Models") -> str:
    shipped = [name for name, own in models.settings.weights if not own and f"models.{name}_weights" in places]
    if shipped:
        return (
            f"the {' and '.join(shipped)} weights that ship with this Harken are not those that it was locked with. "
            "If Harken was updated since, finish the study on the version that locked it (docs/study.md), or begin "
            "a new study in another folder. If it was locked with weights of your own, give that --config"
        )
    if "models.whisper" in places and models.whisper_obstacle:
        return f"Whisper is not on the GPU, as {models.whisper_obstacle}"
    if "models.face_finder" in places and models.face_obstacle:
        return f"the face finder cannot be had: {models.face_obstacle}"
    return (
        "give the --config that it was locked with, or begin a new study in another folder. If Harken was updated "
        "since, a default may have changed: finish the study on the version that locked it (docs/study.md)"
    )


def _lockable(models: "Models") -> dict[str, Any]:
    return {
        "settings": models.settings.model_dump(mode="json", exclude=_FREE),  # type: ignore[arg-type]
        "protocol": models.settings.load_protocol().model_dump(mode="json"),
        "models": models.digests(),
    }


def _differences(locked: Any, present: Any, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(locked, dict) and isinstance(present, dict):
        for key, value in locked.items():
            yield from _differences(value, present.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(locked, list) and isinstance(present, list) and len(locked) == len(present):
        for number, pair in enumerate(zip(locked, present, strict=True), 1):
            yield from _differences(*pair, f"{place}[{number}]")
    elif locked != present:
        yield place, f"locked as {locked!r:.60}, now {present!r:.60}"
