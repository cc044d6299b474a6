"""Drives the conversation machine from a loop, one recorded turn at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from agent.interview.commands import Detect, Job, Journal, ReadRisk
from agent.interview.events import Event, Failed, Recorded
from agent.interview.machine import Interview
from agent.models.jobs import Jobs
from agent.settings.schema import Settings
from dialogue.policy.protocol import Protocol

if TYPE_CHECKING:
    from agent.models.loader import Models


def take_turn(interview: Interview, jobs: Jobs, turn: Recorded, raises: bool = False) -> Iterator[Journal]:
    """Unless it `raises`, a model that fails degrades the turn, and the fault is journalled."""
    events: list[Event] = [turn]
    while events:
        for command in interview.step(events.pop(0), turn.end_s or 0.0):
            if isinstance(command, Journal):
                yield command
            elif isinstance(command, Job):
                try:
                    events.append(_do(jobs, command))
                except Exception as error:
                    if raises:
                        raise
                    events.append(Failed(command.job, repr(error)))


def respond(
    models: "Models", settings: Settings, protocol: Protocol, question: str | None, text: str, always: bool
) -> dict[str, Any]:
    """The record of one answer, from its words alone."""
    interview, jobs = Interview(None, settings, protocol, always_empathise=always), Jobs(models, settings, lambda _: ())
    journal = take_turn(interview, jobs, Recorded(question, text), raises=True)
    return next(dict(entry.fields["record"]) for entry in journal if entry.event == "turn")


def _do(jobs: Jobs, command: Job) -> Event:
    if isinstance(command, ReadRisk):
        return jobs.read_risk(command)
    return jobs.detect(command) if isinstance(command, Detect) else jobs.write(command)
