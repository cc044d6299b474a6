"""Rebuilds an interview from its journal, after the server that held it has died."""

from agent.interview import commands, events
from agent.interview.machine import Interview
from agent.live.screen import Show
from agent.records.log import InterviewLog, journal_entry
from agent.records.reading import read_journal, read_lines
from agent.settings.schema import Settings
from dialogue.policy.protocol import Protocol


def rebuild(log: InterviewLog, present: Settings, show: Show) -> Interview:
    """The same events through the same machine, with the settings and the protocol that the interview began with."""
    facts, journal = log.facts, read_journal(log.folder)
    settings = Settings.model_validate(facts["settings"] | {"server": present.server})
    machine = Interview(log.folder.name, settings, Protocol.model_validate(facts["protocol"]), facts["condition"])
    inputs = [at for at, entry in enumerate(journal) if entry["event"] == "input"]
    if not inputs:
        raise ValueError("its journal holds nothing to go on from")
    for at in inputs:
        asked = machine.step(events.from_json(journal[at]), journal[at]["time_s"])
        for command in asked:
            if isinstance(command, commands.Show):
                show(command.message)
    # A power cut may have torn the last write, and a kill may fall between the journal and turns.jsonl.
    due = [journal_entry(item.event, **item.fields) for item in asked if isinstance(item, commands.Journal)]
    settled = {row["turn"] for row in read_lines(log.folder / "turns.jsonl")[0]}
    for entry in journal:
        if entry["event"] == "turn" and entry["record"]["turn"] not in settled:
            log.add_turn(entry["record"])
    log.append(*due[len(journal) - inputs[-1] - 1 :])
    return machine
