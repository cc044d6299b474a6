"""The public API. Imports wait until a job needs them, so that `harken --help` is quick."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.settings.schema import load_settings

if TYPE_CHECKING:
    from agent.models.loader import Models
    from agent.study.plan import Study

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
        from agent.models.loader import Models

        return Models(self._settings)

    def _models_with(self, detector: StrPath | None) -> "Models":
        from agent.models.loader import Models

        return Models(self._settings.with_detector(Path(detector))) if detector else self._models

    def fetch(self) -> None:
        """Download every model that is missing. After this, nothing needs the network."""
        from agent.commands.sample import PARTICIPANT_VOICE

        self._models.fetch()
        self._models.store.voice(PARTICIPANT_VOICE)
        self._models.store.hub_model(self._settings.models.names)

    def respond(
        self, text: str, question: str | None = None, *, always: bool = False, speaker: str | None = None
    ) -> dict[str, Any]:
        """The turn record for one answer, from its words alone."""
        _check_length(text, question)
        from agent.replay.driver import respond

        settings = self._models.settings.with_speaker(speaker) if speaker else self._models.settings
        return respond(self._models, settings, self._protocol, question or None, text, always)

    def causes(self, text: str) -> dict[str, Any]:
        """The text's emotion, the likeliest emotions in order, and all its candidate cause words, best first."""
        _check_length(text)
        from dialogue.causes.ranking import rank_causes
        from dialogue.text.words import spoken_words

        if not spoken_words(text):
            return {"emotion": None, "emotions": [], "causes": []}
        reading = self._models.gee.read(text, self._models.settings.causes.emotions)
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

    def doctor(
        self,
        host: str = "127.0.0.1",
        port: int = 8765,
        out: StrPath = "interviews",
        *,
        on_result: Callable[[dict[str, str]], None] | None = None,
    ) -> list[dict[str, str]]:
        """Check that `serve` would work with these arguments. Each result has a `check`, `status` and `detail`."""
        from agent.commands.doctor import Doctor

        results = []
        for result in Doctor(self._settings, lambda: self._models, host, port, Path(out)).examine():
            results.append(result)
            if on_result:
                on_result(result)
        return results

    def certificate(self, names: Sequence[str], out: StrPath = "harken.pem") -> str:
        """Write a self-signed certificate for these addresses, with its key, and return its SHA-256 fingerprint."""
        from agent.live.certificate import write_certificate

        return write_certificate([names] if isinstance(names, str) else names, Path(out))

    def create_study(
        self,
        folder: StrPath,
        participants: int,
        conditions: Sequence[str] = ("focused",),
        block_size: int | None = None,
    ) -> None:
        """Store one-time links, each with its condition, in the folder that `serve` will log to."""
        from agent.study.plan import Study

        Study.create(Path(folder), participants, conditions, block_size)

    def extend_study(self, folder: StrPath, participants: int) -> None:
        """Add whole blocks of links."""
        _study(folder).extend(participants)

    def study_links(self, folder: StrPath, address: str | None = None) -> list[dict[str, str]]:
        """Each `participant`, their `link` and its `status`. Conditions are left out, so that recruiters stay blind."""
        study, page = _study(folder), self._page_address(address)
        return [
            {
                "participant": link.participant,
                "link": f"{page}#link={link.token}",
                "status": study.status(link.participant),
            }
            for link in study.plan.links
        ]

    def open_study(
        self,
        folder: StrPath,
        address: str | None = None,
        *,
        id_parameter: str | None = None,
        cap: int | None = None,
        completion_code: str | None = None,
        early_code: str | None = None,
        return_url: str | None = None,
        early_url: str | None = None,
    ) -> dict[str, Any]:
        """Give the study one `address` for a recruiting platform. Options that are left out stay as they were."""
        from agent.study.recruiting import ADDRESS_PREFIX, open_recruitment

        study, page = _study(folder), self._page_address(address)
        options = {"id_parameter": id_parameter, "cap": cap, "return_url": return_url, "early_url": early_url}
        opened = open_recruitment(study, options | {"completion_code": completion_code, "early_code": early_code})
        found = {"address": f"{page}{ADDRESS_PREFIX}{opened.token}", "begun": len(study.spent())}
        return found | opened.model_dump(exclude={"token"})

    def _page_address(self, address: str | None) -> str:
        address = address or self._settings.server.public_url or "http://127.0.0.1:8765"
        if not address.startswith(("http://", "https://")):
            raise ValueError(f"--address {address} must begin with https://")
        return f"{address.rstrip('/')}/"

    def lock_study(self, folder: StrPath) -> None:
        """From now on the study runs only with the present Harken, protocol, settings and models."""
        from agent.study.lock import lock_study

        lock_study(_study(folder), self._models)

    def withdraw(self, folder: StrPath, code: str) -> dict[str, Any]:
        """Delete the interview with this withdrawal code or id. `left` lists copies that could not be cleared."""
        from agent.study.erasure import withdraw

        return asdict(withdraw(Path(folder), code))

    def expire(self, folder: StrPath) -> list[dict[str, Any]]:
        """Delete the interviews that are past their retention, as a running server does by itself."""
        from agent.study.erasure import expire

        if not Path(folder).is_dir():
            raise ValueError(f"{folder} is not a folder; give the --out folder of `harken serve`")
        return [asdict(erasure) for erasure in expire(Path(folder), self._settings.study.retention_days)]

    def correct(self, interview: StrPath, turn: int, label: str, *, participant: str | None = None) -> None:
        """Journal the label that a turn should have had. With a `participant`, `interview` is the study's folder."""
        from agent.records.corrections import correct, locate

        correct(locate(Path(interview), participant), turn, label)

    def replay(
        self,
        paths: StrPath | Sequence[StrPath],
        out: StrPath,
        *,
        asr: bool = False,
        transcript: StrPath | None = None,
        interviewer: str | Sequence[str] = (),
        rttm: StrPath | None = None,
        jobs: int = 1,
        scheduler: str | None = None,
        on_outcome: Callable[[dict[str, Any]], None] | None = None,
    ) -> list[dict[str, Any]]:
        """Replay recordings and transcripts into `out/<id>/`. One that fails is an outcome with an `error`."""
        from tqdm import tqdm

        from perception.recordings.sources import find_sources, with_options

        if jobs < 1:
            raise ValueError("--jobs must be 1 or more")
        self._settings.load_phrases()
        sources = find_sources(_paths(paths), skip=Path(out))
        interviewers = [interviewer] if isinstance(interviewer, str) else interviewer or ()
        sources = with_options(sources, _optional_path(transcript), _optional_path(rttm), interviewers)
        from agent.replay.batch import replay_all

        outcomes = []
        finished = replay_all(self._models, sources, Path(out), asr, jobs, scheduler)
        for outcome in tqdm(finished, "Replaying", len(sources), unit="interview"):
            outcomes.append(asdict(outcome))
            if on_outcome:
                on_outcome(outcomes[-1])
        return outcomes

    def report(self, run: StrPath, out: StrPath | None = None, *, compare: StrPath | None = None) -> Path:
        """Write one self-contained HTML page on the logs in `run`, and return its path."""
        from agent.records.report import write_report

        return write_report(Path(run), Path(out or Path(run) / "report.html"), _optional_path(compare))

    def export(
        self,
        run: StrPath,
        out: StrPath | None = None,
        *,
        format: str = "csv",
        compare: StrPath | None = None,
        deidentify: bool = False,
        key: StrPath | None = None,
    ) -> list[Path]:
        """Write the logs into `out` in a format of docs/analysis.md, and return the files' paths, less codebooks."""
        from agent.records.export import Deidentification, export
        from agent.records.key import KEY_FILE

        if key and not deidentify:
            raise ValueError("--key goes with --deidentify")
        hiding = Deidentification(Path(key or Path(run) / KEY_FILE), lambda: self._models.names.find)
        folder = Path(out or Path(run) / ("deidentified" if deidentify else "exports"))
        seed = self._settings.seed
        return export(Path(run), folder, format, _optional_path(compare), seed, hiding if deidentify else None)

    def sample(self, folder: StrPath) -> Path:
        """Write a made-up, spoken interview in DAIC-WOZ's layout, and return its folder."""
        from agent.commands.sample import write_sample

        return write_sample(self._models, Path(folder))

    def train(
        self,
        model: str,
        out: StrPath,
        *,
        data: StrPath | None = None,
        epochs: float | None = None,
        corpus: StrPath | Sequence[StrPath] | None = None,
        votes: StrPath | None = None,
        preset: str | None = None,
        start_from: StrPath | None = None,
    ) -> dict[str, Any]:
        """Train `detector`, `gee`, `speaker`, `critic`, `focus`, `risk`, `loss` or `endings`, and return its card."""
        from agent.lab.train import train, with_card

        if start_from and model not in ("detector", "gee", "speaker", "risk"):
            raise ValueError("--start-from goes with `train detector`, `train gee`, `train speaker` or `train risk`")
        if corpus is None and not votes and not preset:
            return train(self._models, model, Path(out), _optional_path(data), epochs, _optional_path(start_from))
        if model != "detector" or corpus is None or start_from:
            raise ValueError("--corpus, --votes and --preset go with `train detector --corpus DIR`, not --start-from")
        from agent.lab.experiment.corpus_detector import choose_preset, train_on_corpus
        from agent.lab.experiment.instances import Corpus

        chosen, found = choose_preset(preset or "quick", epochs), Corpus.find(_paths(corpus), _optional_path(votes))
        options = f" --corpus DIR --preset {preset or 'quick'}" + (" --votes FILE" if votes else "")
        run = partial(train_on_corpus, self._models, found, chosen, Path(out))
        return with_card(self._models, model, Path(out), epochs, options, run)

    def evaluate_on_corpus(
        self,
        corpus: StrPath | Sequence[StrPath],
        *,
        votes: StrPath | None = None,
        checkpoint: StrPath | None = None,
        preset: str = "quick",
        folds: int = 10,
        epochs: int | None = None,
        liwc: StrPath | None = None,
        out: StrPath = "experiment",
    ) -> dict[str, Any]:
        """Cross-validate the models of Tavabi et al., or score `checkpoint` on the same instances."""
        from agent.lab.experiment.corpus_detector import choose_preset
        from agent.lab.experiment.instances import Corpus
        from agent.lab.experiment.paper_table import cross_validate, score_checkpoint

        found = Corpus.find(_paths(corpus), _optional_path(votes))
        if checkpoint:
            return score_checkpoint(self._models_with(checkpoint), found)
        return cross_validate(
            self._models, found, choose_preset(preset, epochs), folds, _optional_path(liwc), Path(out)
        )

    def evaluate_detector(
        self, cases: Sequence[StrPath] | None = None, *, data: StrPath | None = None, checkpoint: StrPath | None = None
    ) -> list[dict[str, Any]]:
        """F1 from words alone, for each file of labelled answers."""
        from agent.lab.detector.evaluation import evaluate_detector

        return evaluate_detector(self._models_with(checkpoint), _paths(cases or ()), _optional_path(data))

    def evaluate_corpus(self, paths: StrPath | Sequence[StrPath]) -> dict[str, Any]:
        """Audit the labels that the wizard's phrases give. No model is loaded."""
        from agent.lab.experiment.audit import audit_corpus

        return audit_corpus(self._settings, _paths(paths))

    def evaluate_risk(
        self, cases: Sequence[StrPath] | None = None, *, data: StrPath | None = None
    ) -> list[dict[str, Any]]:
        """Holds, questions and false alarms, for each file of labelled statements and for held-out real words."""
        from agent.lab.risk.evaluation import evaluate_risk

        return evaluate_risk(self._models.risk, self._settings.risk, _paths(cases or ()), _optional_path(data))

    def evaluate_loss(self, cases: Sequence[StrPath] | None = None) -> list[dict[str, Any]]:
        """Catches and false alarms, for each file of answers labelled by whether they tell of a death."""
        from agent.lab.bereavement.evaluation import evaluate_bereavement

        return evaluate_bereavement(self._models, _paths(cases or ()))

    def evaluate_turns(self, file: StrPath | None = None, *, data: StrPath | None = None) -> dict[str, Any]:
        """Answers talked over and the wait at their ends, in a file of timed interviews or in the held-out data."""
        from agent.lab.endings.evaluation import evaluate_turns

        weights = self._settings.weights_file("endings")
        return evaluate_turns(self._settings, weights, _optional_path(data), _optional_path(file))

    def evaluate_causes(
        self,
        split: StrPath = "valid",
        *,
        data: StrPath | None = None,
        half: str | None = None,
        limit: int | None = None,
        methods: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """Cause recall, emotion accuracy and perplexity on a split of EmoCause, for our ranking and its baselines."""
        from agent.lab.causes.evaluation import evaluate_causes

        return evaluate_causes(self._models, str(split), _optional_path(data), half, limit, methods)

    def evaluate_replies(
        self, split: StrPath = "valid", *, data: StrPath | None = None, limit: int = 300, out: StrPath | None = None
    ) -> dict[str, Any]:
        """S0, S0+Emotion, Plain S1 and Focused S1 on EmoCause and the interview cases. `out` gets every reply."""
        from agent.lab.replies.evaluation import evaluate_replies

        return evaluate_replies(self._models, str(split), _optional_path(data), limit, _optional_path(out))

    def evaluate_understanding(self, *, data: StrPath | None = None) -> dict[str, Any]:
        """Strong feelings, sarcasm, requests and counsellors' reflections, on held-out real words."""
        from agent.lab.detector.understanding import evaluate_understanding

        return evaluate_understanding(self._models, _optional_path(data))

    def write_sheet(
        self,
        out: StrPath,
        *,
        data: StrPath | None = None,
        limit: int = 500,
        probes: bool = False,
        training: bool = False,
    ) -> int:
        """Write replies or probes to `limit` real answers, for a blind reading. Returns the number of lines."""
        from agent.lab.replies.sheets import write_sheet

        what, part = "probes" if probes else "replies", "train" if training else "test"
        return write_sheet(self._models, what, part, _optional_path(data), limit, Path(out))  # type: ignore[arg-type]

    def evaluate_reading(self, sheet: StrPath) -> dict[str, Any]:
        """Count a sheet that has been read. No model is loaded."""
        from agent.lab.replies.sheets import score_sheet

        return score_sheet(Path(sheet))


def _study(folder: StrPath) -> "Study":
    from agent.study.plan import Study

    return Study(Path(folder))


def _paths(paths: StrPath | Sequence[StrPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]


def _optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def _check_length(*texts: str | None) -> None:
    for text in filter(None, texts):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise ValueError(
                f"a text of {len(text):,} characters is over the limit of {MAX_TEXT_CHARACTERS:,}; split it"
            )
