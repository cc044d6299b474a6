"""Takes the few files that are needed out of a folder, a .zip or a .tar.gz."""

import gzip
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")
MAX_TRANSCRIPT_BYTES = 20_000_000
MAX_MEMBERS = 10_000
MAX_TAR_BYTES = 32_000_000_000  # All of it has to be read through, wanted or not.

# A file's role, by what follows the interview's number in its name, and the most bytes it may have.
ROLES = {
    "transcript": (r"transcript\.(csv|tsv|txt)", MAX_TRANSCRIPT_BYTES),
    "audio": (r"audio\.(wav|flac|mp3|m4a|ogg|opus)", 4_000_000_000),
    "clnf_aus": (r"clnf_aus\.(txt|csv)", 500_000_000),
    "clnf_pose": (r"clnf_pose\.(txt|csv)", 500_000_000),
    "openface": (r"openface[\d.]*_pose_gaze_aus\.csv", 500_000_000),
    "resnet": (r"cnn_resnet\.mat", 4_000_000_000),
}


_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)
Opener = Callable[[], IO[bytes]]


class Member(NamedTuple):
    path: Path
    name: str  # For messages.


def role_of(name: str, number: str) -> str | None:
    base = re.split(r"[/\\]", name)[-1].lower()
    return next((role for role, (pattern, _) in ROLES.items() if re.fullmatch(f"{number}_{pattern}", base)), None)


def gather(container: Path, number: str, roles: Collection[str], scratch: Path) -> dict[str, Member]:
    """An archive's members are copied to `scratch` under their role's name: their own paths are never used."""
    found: dict[str, Member] = {}

    def wanted(name: str, size: int) -> str | None:
        role = role_of(name, number)
        if role is None or role not in roles:
            return None
        if role in found:
            if role == "transcript" and ("_TRANSCRIPT" in name) != ("_TRANSCRIPT" in found[role].name):
                # Both releases were unpacked into one folder, and DAIC-WOZ's has the speakers.
                return role if "_TRANSCRIPT" in name else None
            raise ValueError(f"{container} holds both {found[role].name} and {name}; keep one")
        if size > ROLES[role][1]:
            raise ValueError(f"{name} in {container} is larger than the limit of {ROLES[role][1] // 1_000_000} MB")
        return role

    if container.is_dir():
        for path in _files(container, number):
            if role := wanted(path.name, path.stat().st_size):
                found[role] = Member(path, str(path))
        return found
    scratch.mkdir(parents=True)
    try:
        for name, size, file in _members(container):
            if role := wanted(name, size):
                found[role] = Member(scratch / role, f"{container}: {name}")
                with file() as source, (scratch / role).open("wb") as target:
                    shutil.copyfileobj(source, target)  # Neither library reads past the declared size.
    except _DAMAGE as error:
        raise ValueError(f"{container} is truncated, encrypted or damaged ({error}); download it again") from error
    return found


def roles_in(container: Path, number: str) -> set[str]:
    """A damaged archive has none here; `gather` says what is wrong with it."""
    try:
        names = (
            [path.name for path in _files(container, number)]
            if container.is_dir()
            else [name for name, _, _ in _members(container)]
        )
    except (ValueError, *_DAMAGE):
        return set()
    return {role for name in names if (role := role_of(name, number))}


def _files(folder: Path, number: str) -> list[Path]:
    patterns = ("*", "features/*", f"{number}_[Pp]/*", f"{number}_[Pp]/features/*")
    return [path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()]


def _members(archive: Path) -> Iterator[tuple[str, int, Opener]]:
    too_large = ValueError(f"{archive} is past the limits of {MAX_MEMBERS:,} members and {MAX_TAR_BYTES // 10**9} GB")
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            if len(zipped.infolist()) > MAX_MEMBERS:
                raise too_large
            for info in zipped.infolist():
                yield info.filename, info.file_size, partial(zipped.open, info)
        return
    with tarfile.open(archive, "r|*") as tar:
        for count, member in enumerate(tar):
            if count >= MAX_MEMBERS or member.offset_data + member.size > MAX_TAR_BYTES:
                raise too_large
            if member.isfile():  # Links could point anywhere.
                yield member.name, member.size, cast(Opener, partial(tar.extractfile, member))
