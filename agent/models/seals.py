"""A seal lists a model's files with their hashes, and is written only once they are all there."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agent.records.log import replace_whole

FORMAT_VERSION = 1


class Seal:
    def __init__(self, path: Path) -> None:
        self._path = path

    def write(self, folder: Path, files: Iterable[Path]) -> None:
        entries = {file.relative_to(folder).as_posix(): [sha256(file), *_stamp(file)] for file in sorted(files)}
        replace_whole(
            self._path, json.dumps({"format": FORMAT_VERSION, "folder": str(folder), "files": entries}).encode()
        )

    @property
    def folder(self) -> Path | None:
        """None if there is no seal."""
        stored = self._read()
        return Path(stored["folder"]) if stored else None

    def broken(self, folder: Path, thorough: bool) -> list[Path]:
        """Files that are missing or have changed. Unless `thorough`, one of the same size and date is not read."""
        found = []
        for name, (digest, *stamp) in self._read().get("files", {}).items():
            file = folder / name
            if not file.is_file() or ((thorough or _stamp(file) != stamp) and sha256(file) != digest):
                found.append(file)
        return found

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def _read(self) -> dict[str, Any]:
        try:
            stored: dict[str, Any] = json.loads(self._path.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return {}
        return stored if stored.get("format") == FORMAT_VERSION else {}


def belies_its_name(file: Path) -> bool:
    """The hub's cache links each file to one that is named for its hash: SHA-256, or git's for a small file."""
    name = file.resolve().name
    if re.fullmatch(r"[0-9a-f]{64}", name):
        return sha256(file) != name
    if re.fullmatch(r"[0-9a-f]{40}", name):
        content = file.read_bytes()
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() != name
    return False


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]
