"""Chooses the EmoCause situations that an evaluation runs on."""

import random
from pathlib import Path

from agent.lab.data.emocause import HALVES, LabelledSituation, read_emocause
from agent.lab.data.folder import find_data


def choose_situations(
    split: str, data: Path | None, half: str | None, limit: int | None, seed: int
) -> tuple[list[LabelledSituation], dict[str, object]]:
    """And what to report of them. Half of valid chose our settings, so by default it is left out."""
    if limit is not None and limit < 1:
        raise ValueError("--limit must be 1 or more")
    if half not in (None, "all", *HALVES):
        raise ValueError(f"there is no half called {half}; choose report, tune or all")
    path = find_data(data, f"emocause/{split}.json") if split in ("valid", "test") else Path(split)
    if not path.is_file():
        raise ValueError(f"--split {split} is not valid, test or a file; check the path")
    half = half or ("report" if path.stem == "valid" else "all")
    situations = [item for item in read_emocause(path) if half in ("all", item.half)]
    if not situations:
        raise ValueError(f"{path} has no situations with cause words in that half; try --half all")
    random.Random(seed).shuffle(situations)
    return situations[:limit], {"split": path.stem, "half": half, "n": len(situations[:limit])}
