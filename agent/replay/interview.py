"""Replays one interview. The recording leads: the policy's actions are logged and not enacted."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from tqdm import tqdm

from agent.interview.events import Recorded
from agent.interview.machine import Interview
from agent.models.jobs import Jobs
from agent.models.loader import Models
from agent.records.copies import note_copy, original_of
from agent.records.log import COMPLETED, CUT_SHORT, LOCK_FILE, InterviewLog, interview_facts
from agent.records.reading import read_facts
from agent.records.turn_record import Reference, TurnRecord
from agent.replay.driver import take_turn
from agent.replay.evidence import Evidence, open_source
from agent.replay.feature_cache import fingerprint
from dialogue.policy.protocol import BRANCHES
from perception.recordings.sources import Source

_LOG_FILES = {"interview.json", "interview.partial", "events.jsonl", "turns.jsonl", LOCK_FILE}
# Settings that cannot change a decision.
_INCIDENTAL = dict.fromkeys(("cache", "threads", "weights", "server", "study"), True) | {
    "replay": {"cache", "max_hours"}
}
# Parts of a protocol that only a live interview uses.
_LIVE_ONLY = {
    **dict.fromkeys(("consent", "debrief", "yes_or_no"), True),
    "lead_ins": {"withheld"},
    "crisis": {"wait_for_operator"},
    "topics": {"__all__": {"id", *BRANCHES}},
}


@dataclass(frozen=True)
class Outcome:
    interview: str
    status: Literal["replayed", "already done", "failed"]
    turns: int | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def replay_interview(models: Models, source: Source, out: Path, asr: bool, progress: bool = False) -> Outcome:
    """One interview's failure is an outcome, so that the rest of a corpus goes on."""
    try:
        return _replay(models, source, out / source.id, asr, progress)
    except (ValueError, OSError) as error:
        return Outcome(source.id, "failed", error=str(error))
    except Exception as error:
        return Outcome(source.id, "failed", error=f"an unexpected fault: {error!r}")


def _replay(models: Models, source: Source, folder: Path, asr: bool, progress: bool) -> Outcome:
    settings = models.settings
    protocol, original = settings.load_protocol(), original_of(source.paths[0])
    with open_source(models, source, models.face_kind, asr) as opened:
        facts = interview_facts("replay", settings, protocol, models.provenance)
        deciding = settings.model_dump(mode="json", exclude=_INCIDENTAL)
        script = protocol.model_dump(mode="json", exclude=_LIVE_ONLY)  # type: ignore[arg-type]
        run = fingerprint(opened.key, deciding, script, facts["models"])
        if finished := _make_room(folder, run, source):
            return finished
        evidence = opened.evidence(progress)
        notes = list(evidence.perceived.notes)
        if not evidence.exchanges and not source.own_log:
            cause = "no words of a participant's were found; check that it holds speech, and who the interviewer is"
            return Outcome(source.id, "failed", 0, notes, f"{source.paths[0]}: {cause}")
        if not evidence.exchanges:
            notes.append("the log holds no words")
        if languages := {
            part.language for item in evidence.exchanges for part in item.turn.recognised if part.language
        }:
            codes = ", ".join(sorted(languages))
            notes.append(f"some speech seems to be in another language ({codes}), and Harken understands only English")
        if source.id in models.detector.declaration.interviews:
            notes.append("the detector was trained on this interview, so its verdicts here flatter it")
        notes = list(dict.fromkeys(notes))  # The log of a replay brings that one's notes.
        facts["replay"] = {
            "fingerprint": run,
            "sources": [str(path) for path in source.paths],
            "words_from": evidence.words_from,
            "interviewer_masked": evidence.interviewer_masked,
            "labels_by": evidence.labels_by,
            "audio": evidence.audio and str(evidence.audio),
            "features": str(evidence.perceived.folder) if settings.replay.cache and not source.own_log else None,
            "turns": len(evidence.exchanges),
            "notes": notes,
        }
        if original:
            if not all(path.exists() for path in source.paths):
                raise ValueError(f"{original} was deleted during its replay, so nothing was kept")
            facts["replay"]["original"] = str(original)
            note_copy(source.paths[:1], "replay", folder, source.id)
        log, how = InterviewLog(folder, facts), CUT_SHORT
        try:
            jobs = Jobs(models, settings, lambda index: evidence.perceived.signals(int(index)))
            faults = _decide_all(partial(Interview, folder.name, settings, protocol), jobs, evidence, log, progress)
            how = "completed with faults" if faults else COMPLETED
        finally:
            log.close(how)
    if faults:
        return Outcome(source.id, "failed", len(evidence.exchanges), notes, faults[0])
    return Outcome(source.id, "replayed", len(evidence.exchanges), notes)


def _decide_all(
    begin: Callable[..., Interview], jobs: Jobs, evidence: Evidence, log: InterviewLog, progress: bool
) -> list[str]:
    """Returns the faults."""
    faults, exchanges = [], tqdm(evidence.exchanges, "Deciding", unit="turn", leave=False, disable=not progress or None)
    interview = begin()
    for index, exchange in enumerate(exchanges):
        spoken = exchange.turn
        reference = exchange.label and Reference.model_validate({"label": exchange.label, "text": exchange.response})
        got_empathy = None if evidence.empathised is None else index in evidence.empathised
        turn = Recorded(
            exchange.question,
            spoken.text,
            spoken.start_s if evidence.has_times else None,
            spoken.end_s if evidence.has_times else None,
            (index,),
            exchange.ends_instance,
            reference or None,
            got_empathy,
            spoken.recognised,
        )
        for entry in take_turn(interview, jobs, turn):
            log.event(entry.event, **entry.fields)
            if entry.event == "fault":
                faults.append("{stage} failed on turn {turn}: {error}".format(**entry.fields))
            elif entry.event == "turn" and _passes_over(record := TurnRecord.model_validate(entry.fields["record"])):
                # The report still shows its cause, and what Harken would have said of it.
                for other in take_turn(begin(always_empathise=True), jobs, turn):
                    if other.event == "turn":
                        log.event("empathy_withheld", turn=record.turn, record=other.fields["record"])
    return faults


def _passes_over(record: TurnRecord) -> bool:
    """As Harken does after several turns of empathy in a row."""
    return bool(record.opportunity and record.opportunity.label != "none") and record.reply is None


def _make_room(folder: Path, run: str, source: Source) -> Outcome | None:
    """Keep a finished run of the same kind, clear an unfinished replay, and refuse to touch anything else."""
    if not folder.exists():
        return None
    names = {path.name for path in folder.iterdir()}
    facts = read_facts(folder) if "interview.json" in names else {}
    earlier = facts.get("replay", {})
    finished = (facts.get("ended") or {}).get("how") == COMPLETED
    if finished and earlier.get("fingerprint") == run:
        return Outcome(source.id, "already done", earlier["turns"], earlier["notes"])
    same = earlier.get("fingerprint") == run or earlier.get("sources") == [str(path) for path in source.paths]
    if names <= {"interview.partial", LOCK_FILE} or (same and not finished and names <= _LOG_FILES):
        shutil.rmtree(folder)
        return None
    raise ValueError(f"{folder} holds something other than this run of this recording; choose another --out")
