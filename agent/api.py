"""The public API. Imports wait until a job needs them, so that `harken --help` is quick."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.settings import load_settings

if TYPE_CHECKING:
    from agent.models import Models

StrPath = str | PathLike[str]
MAX_TEXT_CHARACTERS = 20_000


class Harken:
    """Holds the settings, and each model from its first use on. A mistake in the input raises `ValueError`.

    `overrides` has dotted keys, as in `{"reply.alpha": 3}`.
    """

    def __init__(self, config: StrPath | None = None, overrides: Mapping[str, object] | None = None) -> None:
        self._settings = load_settings(_optional_path(config), overrides)
        self._protocol = self._settings.load_protocol()

    @cached_property
    def _models(self) -> "Models":
        from agent.models import Models

        return Models(self._settings)

    def fetch(self) -> None:
        """Download every model that is missing. After this, nothing needs the network."""
        from agent.sample import PARTICIPANT_VOICE

        self._models.fetch()
        self._models.store.voice(PARTICIPANT_VOICE)

    def respond(
        self, text: str, question: str | None = None, *, always: bool = False, speaker: str | None = None
    ) -> dict[str, Any]:
        """The turn record for one answer, from its words alone."""
        _check_length(text, question)
        from agent.interviewer import Interviewer, Turn

        settings = self._settings.with_speaker(speaker) if speaker else self._settings
        interviewer = Interviewer(self._models, settings, self._protocol, None)
        interviewer.policy.question = question or None
        decision = interviewer.decide(Turn(text), always)
        interviewer.adopt(decision, interviewer.reflect(decision))
        return decision.record.as_json()

    def causes(self, text: str) -> dict[str, Any]:
        """The text's emotion, the likeliest emotions in order, and all its candidate cause words, best first."""
        _check_length(text)
        from dialogue.causes.ranking import rank_causes
        from dialogue.words import spoken_words

        if not spoken_words(text):
            return {"emotion": None, "emotions": [], "causes": []}
        reading = self._models.gee.read(text, self._settings.causes.emotions)
        causes = [{"word": cause.word, "score": round(cause.score, 4)} for cause in rank_causes(text, reading)]
        return {"emotion": reading.emotion, "emotions": list(reading.emotions), "causes": causes}

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8765,
        out: StrPath = "interviews",
        *,
        on_ready: Callable[[str], None] = print,
    ) -> None:
        """Run live interviews until interrupted. `on_ready` gets the page's address."""
        from agent.live.server import run_server

        run_server(self._models, host, port, Path(out), on_ready)

    def sample(self, folder: StrPath) -> Path:
        """Write a made-up, spoken interview in DAIC-WOZ's layout, and return its folder."""
        from agent.sample import write_sample

        return write_sample(self._models, Path(folder))

    def train(
        self, model: str, out: StrPath, *, data: StrPath | None = None, epochs: float | None = None
    ) -> dict[str, Any]:
        """Train `detector`, `gee`, `speaker`, `focus` or `risk`, and return its card."""
        from agent.training import train

        return train(self._models, model, Path(out), _optional_path(data), epochs)

    def evaluate_detector(
        self, cases: Sequence[StrPath] | None = None, *, data: StrPath | None = None
    ) -> list[dict[str, Any]]:
        """F1 from words alone, for each file of labelled answers."""
        from agent.evaluation.cases import evaluate_detector

        return evaluate_detector(self._models, [Path(path) for path in cases or ()], _optional_path(data))

    def evaluate_risk(self, cases: Sequence[StrPath] | None = None) -> list[dict[str, Any]]:
        """Catches and false alarms, for each file of labelled statements."""
        from agent.evaluation.cases import evaluate_risk

        return evaluate_risk(self._models, [Path(path) for path in cases or ()])


def _optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def _check_length(*texts: str | None) -> None:
    for text in filter(None, texts):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise ValueError(
                f"a text of {len(text):,} characters is over the limit of {MAX_TEXT_CHARACTERS:,}; split it"
            )
