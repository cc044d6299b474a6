"""`harken export`: chooses the writer, and never replaces a file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from agent.records.reading import read_run
from agent.records.sheets import write_ratings, write_transcript, write_turns
from agent.records.tiers import write_elan, write_praat

_BY_INTERVIEW = {
    "transcript": ("_TRANSCRIPT.csv", write_transcript),
    "elan": (".eaf", write_elan),
    "praat": (".TextGrid", write_praat),
}


def export(run: Path, folder: Path, kind: str, compare: Path | None, seed: int) -> list[Path]:
    if kind not in ("csv", "ab", *_BY_INTERVIEW):
        raise ValueError(f"there is no format called {kind}; choose csv, transcript, elan, praat or ab")
    if compare and kind != "ab":
        raise ValueError("--compare goes with --format ab")
    interviews = read_run(run)
    # A name ending in .csv is taken for the table itself, as anyone who types one means it.
    table = folder.name if kind == "csv" and folder.suffix.lower() == ".csv" else None
    folder = folder.parent if table else folder
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        if kind == "csv":
            write_turns(interviews, scratch / (table or "turns.csv"))
        elif kind == "ab":
            other = read_run(compare) if compare else None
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
        return [path.replace(folder / path.name) for path in written]
