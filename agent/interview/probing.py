"""Has a move's probe written while the reply to the answer is being said."""

from dataclasses import replace

from agent.interview.commands import Write
from agent.interview.state import Response, State
from agent.records.turn_record import ProbeRecord
from dialogue.policy.moves import Prompt, action_of


def write_probe(state: State) -> None:
    """After the reflection, which is wanted first. By the same speaker in every arm of a study."""
    response = state.response
    if not (response and response.move.probe) or response.probe_is_begun or "generate" in state.jobs:
        return
    response.probe_is_begun = True
    if not any(utterance.is_noticed for utterance in state.utterances):
        job, options = state.begin_job("probe", None), state.settings.reply.options()
        state.commands.append(Write(job, state.policy.question, response.move.probe, "probe", options, state.probes))


def adopt_probe(state: State, response: Response) -> None:
    """The move's own prompt stands in where none was written in time, or the guard rejected it."""
    move, record, written = response.move, response.record, response.probe
    if move.probe is None:
        return
    prompt = move.prompt
    if written and written.sentence:
        prompt, state.probes = Prompt("probe", (written.sentence,), is_fixed=False), (*state.probes, written.sentence)
    response.move = replace(move, prompt=prompt, probe=None)
    if not (record and prompt):
        return
    is_asked = action_of(prompt) == "follow_up"
    source = None if not is_asked else "generated" if prompt.kind == "probe" else "fixed"
    record.probe = ProbeRecord.model_validate({"text": prompt.lines[-1] if is_asked else None, "source": source})
    record.action = record.action if move.empathy else action_of(prompt)
    if written:
        record.probe.focus, record.probe.causes, record.probe.rejected = written.focus, written.causes, written.rejected
        record.timings_ms["probe"] = sum(written.timings_ms.values())
