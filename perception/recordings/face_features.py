"""The face features that the corpus ships in place of video. Each kind fits only a detector trained on it."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.io import loadmat

from perception.arrays import Floats
from perception.recordings.containers import Member

ROWS_PER_S = 30
KEPT_PER_S = 5
_POSE = ("tx", "ty", "tz", "rx", "ry", "rz")
_CLNF_UNITS = [f"au{unit:02}_r" for unit in (1, 2, 4, 5, 6, 9, 10, 12, 14, 15, 17, 20, 25, 26)]
_OPENFACE_UNITS = [f"au{unit:02}_r" for unit in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)]
_DOCUMENTED_NAMES = {"x": "tx", "y": "ty", "z": "tz"}
FAILED_VALUE = -100

ROLES_BY_KIND = {
    "clnf-au14-pose": ("clnf_aus", "clnf_pose"),
    "openface-au17-pose": ("openface",),
    "edaic-resnet": ("resnet",),
}
COLUMNS_BY_KIND = {"clnf-au14-pose": [*_CLNF_UNITS, *_POSE], "openface-au17-pose": [*_OPENFACE_UNITS, *_POSE]}

Faces = Iterator[tuple[float, Floats]]


def read_faces(kind: str, files: Mapping[str, Member]) -> Faces:
    """(seconds, features) a few times a second, for the rows in which a face was tracked."""
    if kind == "edaic-resnet":
        yield from _resnet(files["resnet"])
        return
    if kind == "openface-au17-pose":
        rows = _rows(files["openface"], COLUMNS_BY_KIND[kind])
    else:
        pairs = zip(_rows(files["clnf_aus"], _CLNF_UNITS), _rows(files["clnf_pose"], _POSE), strict=False)
        rows = ((time_s, units and pose and units + pose) for (time_s, units), (_, pose) in pairs)
    due_s = 0.0
    for time_s, values in rows:
        if values and time_s >= due_s:
            due_s = time_s + 1 / KEPT_PER_S - 1e-2
            yield time_s, np.array(values, np.float32)


def _rows(member: Member, columns: Sequence[str]) -> Iterator[tuple[float, list[float]]]:
    """A row whose tracking failed has no values."""
    with member.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(file, skipinitialspace=True, quoting=csv.QUOTE_NONE)
        header = [cell.strip().lower().removeprefix("pose_") for cell in next(reader, [])]
        header = [_DOCUMENTED_NAMES.get(cell, cell) for cell in header]
        if missing := [column for column in ("timestamp", "success", *columns) if column not in header]:
            raise ValueError(f"{member.name} has no column {missing[0]}; use the file as the corpus ships it")
        places = [header.index(column) for column in ("timestamp", "success", *columns)]
        for cells in filter(None, reader):
            try:
                time_s, success, *values = (float(cells[place]) for place in places)
            except (ValueError, IndexError):  # "-1.#IND", or a last row cut short.
                yield 0.0, []
            else:
                tracked = success and all(map(math.isfinite, values)) and values[0] != FAILED_VALUE
                yield time_s, values if tracked else []


def _resnet(member: Member) -> Faces:
    try:
        features = loadmat(member.path, appendmat=False, variable_names=["feature"])["feature"]
    except Exception as error:  # SciPy meets a damaged file with errors of every kind.
        raise ValueError(f"{member.name} has no readable matrix called feature; download it again") from error
    for row in range(0, len(features), ROWS_PER_S // KEPT_PER_S):
        if features[row].any() and np.isfinite(features[row]).all():
            yield row / ROWS_PER_S, features[row].astype(np.float32)
