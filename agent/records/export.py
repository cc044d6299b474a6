"""`harken export`: chooses the writer, and never replaces a file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from agent.records.copies import holding_off_withdrawals, note_copy
from agent.records.log import PARTIAL_PREFIX, is_withdrawn
from agent.records.participants import write_participants
from agent.records.reading import read_run
from agent.records.sheets import write_ratings, write_transcript, write_turns
from agent.records.tiers import write_elan, write_praat
from agent.study.plan import Study

_BY_INTERVIEW = {
    "transcript": ("_TRANSCRIPT.csv", write_transcript),
    "elan": (".eaf", write_elan),
    "praat": (".TextGrid", write_praat),
}


def export(run: Path, folder: Path, kind: str, compare: Path | None, seed: int) -> list[Path]:
    if kind not in ("csv", "participants", "ab", *_BY_INTERVIEW):
        raise ValueError(f"there is no format called {kind}; choose csv, participants, transcript, elan, praat or ab")
    if compare and kind != "ab":
        raise ValueError("--compare goes with --format ab")
    study = Study(run) if Study.exists(run) else None
    nobody_left = (
        kind == "participants" and study and all(is_withdrawn(log.parent) for log in run.glob("*/turns.jsonl"))
    )
    interviews, other = [] if nobody_left else read_run(run), read_run(compare) if compare else None
    # A name ending in .csv is taken for the table itself, as anyone who types one means it.
    table = folder.name if kind in ("csv", "participants") and folder.suffix.lower() == ".csv" else None
    folder = folder.parent if table else folder
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        holding_off_withdrawals([*interviews, *(other or ())]) as is_kept,
        TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder) as name,
    ):
        interviews, scratch = list(filter(is_kept, interviews)), Path(name)
        note_copy([interview.folder for interview in interviews], "export", scratch)
        if kind == "csv":
            write_turns(interviews, scratch / (table or "turns.csv"))
        elif kind == "participants":
            write_participants(interviews, study, scratch / (table or "participants.csv"))
        elif kind == "ab":
            write_ratings(interviews, other, scratch / "ab_sheet.csv", scratch / "ab_key.csv", seed)
        else:
            suffix, write = _BY_INTERVIEW[kind]
            for interview in interviews:
                write(interview, scratch / f"{interview.id}{suffix}")
        written = sorted(scratch.iterdir())
        for path in written:
            if (folder / path.name).exists():  # It may hold someone's ratings or annotations by now.
                raise ValueError(f"{folder / path.name} already exists; remove it or choose another --out")
        for path in written:
            path.chmod(0o600)
            held = [item for item in interviews if kind not in _BY_INTERVIEW or path.name.startswith(item.id)]
            note_copy(
                [interview.folder for interview in held],
                "summary" if kind == "participants" else "export",
                folder / path.name,
            )
        return [path.replace(folder / path.name) for path in written]
