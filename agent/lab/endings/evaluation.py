"""`harken eval turns`: how often the wait ends inside a real answer, and how long it lasts at the end of one."""

import random
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from agent.lab.data.examples import held_out
from agent.lab.data.folder import find_data
from agent.lab.data.people import person_of
from agent.lab.data.switchboard import read_calls
from agent.lab.endings.answers import CORAAL, LONG_ANSWER_WORDS, Answer, read_answers
from agent.lab.endings.pauses import Pause, find_pauses
from agent.lab.endings.timing import fit_timing
from agent.lab.endings.training import score_endings
from agent.settings.schema import Settings, TurnSettings, load_settings
from dialogue.endings.judge import EndingJudge

FOLDS = 5


def switchboard_pauses(data: Path | None, unseen: bool, seed: int) -> list[Pause]:
    archive, rng = find_data(data, "switchboard/conversations.zip"), random.Random(seed)
    calls = [lines for call, lines in read_calls(archive) if held_out(call) == unseen]
    if not (pauses := [pause for lines in calls for pause in find_pauses(lines, rng)]):
        raise ValueError(f"{archive} has too few calls; use the whole corpus")
    return pauses


def timed_interviews(data: Path | None) -> Path | None:
    path = find_data(data, "") / CORAAL
    return path if path.exists() else None


def evaluate_turns(settings: Settings, weights: Path, data: Path | None, file: Path | None = None) -> dict[str, Any]:
    """Every interview in `file`. With none, what was held out: the words model's calls, and CORAAL's people."""
    judge, turns = EndingJudge(weights), settings.turns
    if file:
        return _score_file(judge, turns, file, ("train", "tune", "test"))
    words = score_endings(judge, switchboard_pauses(data, True, settings.seed), turns.wait_s(0), turns.wait_s(1))
    if not (file := timed_interviews(data)):
        return words
    return _score_file(judge, turns, file, ("test",)) | {"cross_validated": _cross_validate(judge, turns, file)} | words


def describe_turns(result: dict[str, Any]) -> str:
    rows = {
        "Harken": result,
        "A fixed wait of the same mean": result["fixed_wait"],
        "Harken, given the transcriber's punctuation": result["with_punctuation"],
    }
    lines = [f"{result['answers']} answers in {result['interviews']} interviews"]
    lines += [
        f"{name}: {row['talked_over']:.1%} talked over, median wait {row['median_wait_s']:.2f} s"
        for name, row in rows.items()
    ]
    return "\n".join(lines)


def _score_file(judge: EndingJudge, turns: TurnSettings, file: Path, parts: Sequence[str]) -> dict[str, Any]:
    def read(punctuated: bool) -> list[Answer]:
        return [answer for answer in read_answers(file, punctuated) if answer.part in parts]

    answers, punctuated = read(False), [answer for answer in read(True) if answer.is_long]
    long, short = ([answer for answer in answers if answer.is_long == kind] for kind in (True, False))
    if not long:
        raise ValueError(f"{file} has no answer of {LONG_ANSWER_WORDS} words or more next to another speaker's turn")
    return {
        "interviews": len({answer.interview for answer in answers}),
        **_beside_a_fixed_wait(long, _waits_s(judge, turns, long)),
        "with_punctuation": _figures(punctuated, _waits_s(judge, turns, punctuated)),
        "short_answers": {"answers": len(short), **_figures(short, _waits_s(judge, turns, short))} if short else None,
    }


def _cross_validate(judge: EndingJudge, turns: TurnSettings, file: Path) -> dict[str, Any] | None:
    """Each person under a timing that was fitted to the others. People differ too much for a few to stand for all."""
    answers, refitted, default_turns = read_answers(file), copy(judge), load_settings().turns
    people = [person_of(answer.interview) for answer in answers]
    if len(set(people)) < FOLDS:
        return None
    scored, waits_s = [], []
    for seen, unseen in GroupKFold(FOLDS).split(people, groups=people):
        refitted.timing = fit_timing(judge, [answers[at] for at in seen], default_turns)
        long = [answers[at] for at in unseen if answers[at].is_long]
        scored += long
        waits_s += _waits_s(refitted, turns, long)
    return {"people": len(set(people)), **_beside_a_fixed_wait(scored, waits_s)}


def _waits_s(judge: EndingJudge, turns: TurnSettings, answers: Sequence[Answer]) -> list[list[float]]:
    return [[turns.wait_s(judge.patience(pause)) for pause in answer.pauses] for answer in answers]


def _beside_a_fixed_wait(answers: Sequence[Answer], waits_s: Sequence[Sequence[float]]) -> dict[str, Any]:
    figures = _figures(answers, waits_s)
    fixed = _figures(answers, [[figures["mean_wait_s"]] * len(answer.pauses) for answer in answers])
    return {"answers": len(answers), **figures, "fixed_wait": fixed}


def _figures(answers: Sequence[Answer], waits_s: Sequence[Sequence[float]]) -> dict[str, float]:
    talked_over = [np.greater(item.lengths_s, waits[:-1]).any() for item, waits in zip(answers, waits_s, strict=True)]
    at_ends_s = [waits[-1] for waits in waits_s]
    return {
        "talked_over": round(float(np.mean(talked_over)), 3),
        "median_wait_s": round(float(np.median(at_ends_s)), 2),
        "mean_wait_s": round(float(np.mean(at_ends_s)), 2),
    }
