"""Gets a live turn decided in time, whether a model answers, fails or hangs, and with or without a wizard."""

import asyncio
from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

from agent.interviewer import Choice, Decision, Findings, Interviewer, Turn
from agent.live.controls import Controls
from agent.live.workers import Worker
from agent.records.log import InterviewLog
from agent.settings.schema import Settings

Result = TypeVar("Result")
URGENT_S = 1.5  # As long as the crisis script will wait for the detector, whose verdict it only logs.


class Judge:
    def __init__(
        self, interviewer: Interviewer, worker: Worker, settings: Settings, log: InterviewLog, controls: Controls
    ) -> None:
        self._interviewer = interviewer
        self._worker = worker
        self._settings = settings
        self._log = log
        self._controls = controls

    async def decide(self, turn: Turn) -> Decision:
        """Until it returns nothing has changed, so a turn whose judging was cancelled can be judged again."""
        interviewer, findings = self._interviewer, Findings(timings_ms={"risk": 0})
        findings.risk = interviewer.risk_by_rule(turn)
        findings.risk = findings.risk or await self._attempt("risk", interviewer.check_risk, turn, findings)
        findings.detection = await self._attempt("detect", interviewer.detect, turn, findings)
        choice = await self._ask_the_wizard(turn, findings)
        interviewer.policy.supervised = self._controls.supervised
        return interviewer.conclude(turn, findings, choice, self._controls.take_pressed())

    async def _attempt(self, stage: str, job: Callable[[Turn], Result], turn: Turn, found: Findings) -> Result | None:
        began = perf_counter()
        deadline_s = URGENT_S if found.risk and found.risk.present else self._settings.server.model_deadline_s
        try:
            return await asyncio.wait_for(self._worker.run(job, turn), deadline_s)
        except Exception as error:
            self._log.event("fault", stage=stage, turn=self._interviewer.turns + 1, error=repr(error))
            return None
        finally:
            found.timings_ms[stage] = round(1000 * (perf_counter() - began))

    async def _ask_the_wizard(self, turn: Turn, findings: Findings) -> Choice | None:
        """Never for a turn that is not known to be safe, whose alert must not wait."""
        controls, number = self._controls, self._interviewer.turns + 1
        at_risk = not findings.risk or findings.risk.present
        if not (controls.wizard and controls.supervised) or controls.pressed or at_risk:
            return None
        if not self._interviewer.policy.has_a_choice(turn.text):
            return None
        loop, wait_s = asyncio.get_running_loop(), self._settings.study.wizard_wait_s
        began_s, controls.awaited = loop.time(), (number, loop.create_future())
        seen = findings.detection and findings.detection.opportunity
        self._log.event(
            "choice_awaited",
            turn=number,
            text=turn.text,
            wait_s=wait_s,
            opportunity=seen and {"label": seen.label, "probabilities": seen.probabilities},
        )
        try:
            return await asyncio.wait_for(controls.awaited[1], wait_s)
        except TimeoutError:
            return None
        finally:
            controls.awaited = None
            findings.timings_ms["wizard"] = round(1000 * (loop.time() - began_s))
