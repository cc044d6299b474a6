"""`harken eval turns`: the end of turn from meaning, on Switchboard calls that it was not trained on."""

import random
from pathlib import Path
from typing import Any

from agent.lab.data.examples import held_out
from agent.lab.data.folder import find_data
from agent.lab.data.switchboard import read_calls
from agent.lab.endings.pauses import Pause, find_pauses
from agent.lab.endings.training import score_endings
from agent.settings.schema import Settings
from dialogue.endings.judge import EndingJudge


def switchboard_pauses(data: Path | None, unseen: bool, seed: int) -> list[Pause]:
    archive, rng = find_data(data, "switchboard/conversations.zip"), random.Random(seed)
    calls = [lines for call, lines in read_calls(archive) if held_out(call) == unseen]
    if not (pauses := [pause for lines in calls for pause in find_pauses(lines, rng)]):
        raise ValueError(f"{archive} has too few calls; use the whole corpus")
    return pauses


def evaluate_turns(settings: Settings, weights: Path, data: Path | None) -> dict[str, Any]:
    pauses, turns = switchboard_pauses(data, True, settings.seed), settings.turns
    return score_endings(EndingJudge(weights), pauses, turns.wait_s(0), turns.wait_s(1))
