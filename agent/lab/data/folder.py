"""Finds the user's copies of the public data sets."""

import os
from pathlib import Path


def has_data(folder: Path | None) -> bool:
    return bool(folder or os.environ.get("HARKEN_DATA"))


def find_data(folder: Path | None, name: str) -> Path:
    root = folder or os.environ.get("HARKEN_DATA")
    if not root:
        raise ValueError(f"this needs {name}; give its parent folder with --data or HARKEN_DATA (docs/training.md)")
    path = Path(root) / name
    if not path.exists():
        raise ValueError(f"{path} does not exist; docs/training.md says where it is published")
    return path
