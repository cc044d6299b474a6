"""`harken doctor`: what would keep an interview from running here, and how to mend it."""

import importlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agent.settings.schema import Settings

if TYPE_CHECKING:
    from agent.models.loader import Models

# What is imported, and the package that provides it.
LIBRARIES = {
    **{name: name for name in ("numpy", "torch", "transformers", "peft", "onnxruntime", "ctranslate2", "av")},
    **{name: name for name in ("aiortc", "websockets", "opensmile")},
    "faster_whisper": "faster-whisper",
    "piper": "piper-tts",
    "prometheus_client": "prometheus-client",
}
NEEDED_MEMORY_BYTES = 5e9
SLOW_DECISION_S, SLOW_REPLY_S = 2.0, 4.0


class Caution(Exception):
    """Harken will run, but not well."""


class Doctor:
    def __init__(self, settings: Settings, models: Callable[[], "Models"], host: str, port: int, out: Path) -> None:
        self._settings, self._models = settings, models
        self._host, self._port, self._out = host, port, out

    def examine(self) -> Iterator[dict[str, str]]:
        checks: list[tuple[str, Callable[[], str], tuple[str, ...]]] = [
            ("libraries", self._libraries, ()),
            ("device", self._device, ("libraries",)),
            ("models", self._stored_models, ("libraries", "device")),
            ("ports", self._ports, ()),
            ("alerts", self._alerts, ()),
            ("output", self._output, ("libraries",)),
            ("study", self._study, ("libraries", "device", "models")),
            ("turn", self._turn, ("libraries", "device", "models")),
        ]
        failed: list[str] = []
        for name, check, needs in checks:
            try:
                obstacle = next((other for other in needs if other in failed), None)
                status, detail = ("skipped", f"mend the {obstacle} first") if obstacle else ("ok", check())
            except Caution as caution:
                status, detail = "warning", str(caution)
            except ValueError as error:
                status, detail = "failed", str(error)
            except Exception as error:
                status, detail = "failed", f"{error!r}; reinstall Harken in a new virtual environment"
            failed += [name] * (status == "failed")
            yield {"check": name, "status": status, "detail": detail}

    def _libraries(self) -> str:
        for module, package in LIBRARIES.items():
            try:
                importlib.import_module(module)
            except Exception as error:  # A native library fails in many ways.
                raise ValueError(
                    f"{module} does not load ({error}); run pip install --force-reinstall {package}"
                ) from None
        return f"all {len(LIBRARIES)} load"

    def _device(self) -> str:
        import psutil

        models, memory = self._models(), psutil.virtual_memory().available
        found = f"{models.device}, {models.threads} threads, {memory / 1e9:.1f} GB of memory free"
        if memory < NEEDED_MEMORY_BYTES:
            raise Caution(f"{found}; Harken needs {NEEDED_MEMORY_BYTES / 1e9:.0f} GB, so close other programs")
        if models.device == "cpu" and self._settings.device == "auto" and shutil.which("nvidia-smi"):
            raise Caution(f"{found}; the GPU is unused, so install for it (docs/install.md), or free its memory")
        return found

    def _stored_models(self) -> str:
        models = self._models()
        models.fetch()
        places = {
            "text encoders, GEE and speaker": models.device,
            f"Whisper ({models.settings.models.whisper})": models.whisper_device,
            "voice": models.voice.device,
        }
        if models.settings.face.enabled and not models.face_obstacle:
            places |= {"face finder": "cpu", "face embedder": models.device}
        found = "; ".join(f"{name} on {device}" for name, device in places.items())
        if models.whisper_obstacle:
            found += f". Whisper is not on the GPU, as {models.whisper_obstacle}"
        if masked := models.settings.face.enabled and models.face_obstacle:
            found += f". The face is masked: {masked}"
        if models.whisper_obstacle or masked:
            raise Caution(found)
        return found

    def _ports(self) -> str:
        from agent.live.endpoint import Endpoint

        endpoint = Endpoint.check(self._host, self._settings.server, self._out)
        endpoint.listen(self._port).close()
        endpoint.check_media()
        found = f"TCP {self._port} is free for {endpoint.url(self._port)}, and a UDP port opens"
        return found + "; the firewall must let the TCP port in, and UDP is optional" * endpoint.is_remote

    def _alerts(self) -> str:
        from agent.live.notifier import Notifier

        channels = Notifier(self._settings.server).channels
        for send in channels.values():
            send("This is a test from `harken doctor`. Nobody is at risk.")
        if not channels:
            return "they reach the console and this terminal only; server.alert_url can send them to you"
        return f"a test was sent by {' and '.join(channels)}; check that it came"

    def _output(self) -> str:
        from agent.live.server import check_writable
        from agent.live.service import LOW_DISK_BYTES

        nearest = next(folder for folder in (self._out, *self._out.absolute().parents) if folder.exists())
        check_writable(nearest)
        free = shutil.disk_usage(nearest).free
        if free < LOW_DISK_BYTES:
            raise Caution(f"only {free / 1e6:.0f} MB is free in {self._out}; make room, or choose another --out")
        return f"{self._out} is writable, with {free / 1e9:.0f} GB free"

    def _study(self) -> str:
        from agent.live.server import open_study

        protocol, study = self._settings.load_protocol(), open_study(self._models(), self._out)
        found = f"the protocol {protocol.name} has {len(protocol.topics)} topics"
        if not study:
            return f"{found}; there are no links or conditions"
        unused = sum(study.status(link.participant) == "unused" for link in study.plan.links)
        if not unused:
            raise Caution(f"every link is used; add more with `harken study extend {self._out} --participants N`")
        return f"{found}; {unused} links are unused; it is {'' if study.plan.lock else 'not '}locked"

    def _turn(self) -> str:
        from agent.live.warm_up import warm_up

        protocol = self._settings.load_protocol()
        warm_up(self._models(), protocol)  # The first loads the models.
        spent = warm_up(self._models(), protocol)
        found = ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in spent.items())
        if spent["transcribe"] + spent["decide"] > SLOW_DECISION_S or spent["reply"] > SLOW_REPLY_S:
            raise Caution(f"{found}, which is slow; close other programs, or use the 135M speaker (docs/settings.md)")
        return found
