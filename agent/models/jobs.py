"""Does what the conversation machine asks of the models, live and in replay alike."""

from collections.abc import Callable, Sequence
from itertools import compress
from time import perf_counter
from typing import TYPE_CHECKING

from agent.interview.commands import Detect, ReadRisk, Write
from agent.interview.events import Detected, RiskRead, Written
from agent.records.turn_record import CauseRecord, Modalities, Rejection
from agent.settings.schema import Settings
from dialogue.policy.empathy import Opportunity
from dialogue.policy.findings import Findings, Query
from dialogue.policy.probing import bears_a_written_probe
from dialogue.policy.summary import main_point
from dialogue.risk.check import RiskCheck
from dialogue.text.words import spoken_words
from perception.opportunity.calibration import likelier_polarity
from perception.opportunity.detector import Trace
from perception.opportunity.signals import Signals

if TYPE_CHECKING:
    from agent.models.loader import Models


class Jobs:
    """For one interview. `signals` gives a stretch's voice and face, or nothing if they are lost."""

    def __init__(self, models: "Models", settings: Settings, signals: Callable[[float], Sequence[Signals]]) -> None:
        self._models, self._settings, self._signals = models, settings, signals
        self._risk = RiskCheck(lambda: models.risk, settings.risk.ask_threshold, settings.risk.threshold)
        self._traced: tuple[tuple[float, ...], Trace] = (), Trace()

    def read_risk(self, command: ReadRisk) -> RiskRead:
        began = perf_counter()
        return RiskRead(
            command.job, self._risk.read(command.questions, command.text, command.trusted), _ms_since(began)
        )

    def detect(self, command: Detect) -> Detected:
        began, models, text = perf_counter(), self._models, command.text
        verdict = models.detector.judge(command.question, text, self._trace(command.stretches))
        threshold = command.threshold.value(models.threshold, likelier_polarity(verdict.probabilities))
        probabilities = {label: round(chance, 4) for label, chance in verdict.probabilities.items()}
        label = verdict.label(threshold, self._settings.detector.polarity_certainty)
        opportunity = Opportunity.of(label, probabilities, threshold, models.understanding.news(command.question, text))
        findings, modalities = self._find(command.query), Modalities(**verdict.modalities)
        return Detected(command.job, opportunity, verdict.probabilities, modalities, _ms_since(began), findings)

    def write(self, command: Write, cancelled: Callable[[], bool] = lambda: False) -> Written:
        if command.is_probe and not self._may_probe(command.question, command.text):
            return Written(command.job)
        seed = self._settings.seed_for(command.text)
        found = self._models.composer.compose(
            command.question, command.text, command.polarity, command.options, seed, command.earlier, cancelled
        )
        if not found:
            return Written(command.job)
        sentence, rejected = found.sentence, [Rejection(**item) for item in found.rejected]
        if sentence and self._risk.is_reflected_in(sentence):
            rejected.append(Rejection(text=sentence, reason="it says back words of risk"))
            sentence = None
        causes = [CauseRecord(word=cause.word, score=round(cause.score, 4)) for cause in found.causes]
        return Written(
            command.job, sentence, found.focus, found.emotion, causes, found.distractors, rejected, found.timings_ms
        )

    def _may_probe(self, question: str | None, text: str) -> bool:
        models, understanding = self._models, self._models.understanding
        # Of either polarity, as grave news can be misread as good.
        is_felt = models.detector.judge(question, text, Trace()).probabilities["none"] < 0.5
        meaning, news = understanding.meaning(question, text), understanding.news(question, text)
        return bears_a_written_probe(meaning, news, is_felt)

    def _find(self, query: Query) -> Findings:
        understanding, question, text = self._models.understanding, query.question, query.text
        if not spoken_words(text):
            return Findings()
        meaning = understanding.meaning(question, text)
        if meaning.request and not meaning.also_answers:
            return Findings(meaning)
        if query.options:
            return Findings(meaning, option=understanding.option(question or "", query.options, text))
        own = [question] if question and (query.may_be_aside or meaning.request == "correction") else []
        sought = [*own, *query.open_points]
        is_covered = understanding.covers(sought, text) if sought else []
        return Findings(
            meaning,
            covered=tuple(compress(query.open_points, is_covered[len(own) :])),
            is_aside=bool(own) and not is_covered[0],
            main_point=main_point(text, understanding.focus(question, text)) if query.wants_main_point else None,
        )

    def _trace(self, stretches: tuple[float, ...]) -> Trace:
        """The GRUs go on from where this instance's last turn left them."""
        done, trace = self._traced
        if stretches[: len(done)] != done:
            done, trace = (), Trace()
        for stretch in stretches[len(done) :]:
            for signals in self._signals(stretch):
                trace = self._models.detector.advance(trace, signals)
        self._traced = stretches, trace
        return trace


def _ms_since(began: float) -> int:
    return round(1000 * (perf_counter() - began))
