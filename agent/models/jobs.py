"""Does what the conversation machine asks of the models, live and in replay alike."""

import zlib
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING

from agent.interview.commands import Detect, ReadRisk, Write
from agent.interview.events import Detected, RiskRead, Written
from agent.records.turn_record import CauseRecord, Modalities, Rejection
from agent.settings.schema import Settings
from dialogue.policy.empathy import BEREAVEMENT_PROBABILITY, Opportunity, tells_of_hardship
from dialogue.risk.check import RiskCheck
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
        shadowed = label == "positive" and tells_of_hardship(text, models.detector.judge_phrases)
        bereaved = label != "negative" and models.bereavement.probability(None, text) >= BEREAVEMENT_PROBABILITY
        opportunity = Opportunity(label, probabilities, threshold, shadowed, bereaved)
        return Detected(
            command.job, opportunity, verdict.probabilities, Modalities(**verdict.modalities), _ms_since(began)
        )

    def write(self, command: Write, cancelled: Callable[[], bool] = lambda: False) -> Written:
        seed = self._settings.seed + zlib.crc32(command.text.encode(errors="replace"))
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
