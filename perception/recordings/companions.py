"""Groups the files of one folder by interview, going by the names that Zoom, Teams and Whisper give them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perception.recordings.formats.reader import TRANSCRIPT_SUFFIXES

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv", ".asf"),
    *(".3gp", ".3g2", ".flv", ".ts", ".mts", ".m2ts", ".ogv", ".mxf"),
)
MEDIA_SUFFIXES = (
    *VIDEO_SUFFIXES,
    *(".wav", ".w64", ".bwf", ".flac", ".mp3", ".mp2", ".mpga", ".m4a", ".m4b", ".aac", ".ac3", ".wma", ".wv"),
    *(".ogg", ".oga", ".opus", ".spx", ".weba", ".aif", ".aiff", ".aifc", ".amr", ".3ga", ".caf", ".au", ".mka"),
    *(".dss", ".sph"),
)
RTTM_SUFFIX = ".rttm"
SPEAKERS_FOLDER = "audio record"  # Zoom's, with a file for each speaker.

_ZOOM_SPEAKER = re.compile(r"audio_only_\d+_(.+)|audio(\D.*?)\d{9,}")
_ZOOM_VIDEO = re.compile(r"^video(?=\d{9,}$)")
_VIEW = re.compile(r"(?<=_recording)(_[a-z]{2,8})?_\d+x\d+$")
_TEAMS_DATE = re.compile(r"-\d{8}_\d{6}(utc)?-meeting recording$")
_UNNAMED_TRANSCRIPTS = ("transcript", "captions", "closed_caption", "meeting_saved_closed_caption")
_TRANSCRIPT_ENDING = re.compile(r"([ ._-]+(transcript|transcription|captions|otter_ai|cc|en([-_][a-z]{2})?))+$")


@dataclass(frozen=True)
class FileSet:
    """One interview's files."""

    media: Path | None = None
    speaker_files: tuple[Path, ...] = ()
    transcripts: tuple[Path, ...] = ()
    rttms: tuple[Path, ...] = ()  # Any of them may hold this recording.
    must_use_transcript: bool = False
    must_use_rttm: bool = False
    copies: tuple[Path, ...] = ()  # The same recording in other forms.
    unpaired: tuple[Path, ...] = ()  # Transcripts beside it that go with no recording.

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys([*filter(None, [self.media]), *self.speaker_files, *self.transcripts]))


def speaker_of(path: Path) -> str | None:
    if match := _ZOOM_SPEAKER.fullmatch(path.stem):
        return match[1] or match[2]
    return path.stem if path.parent.name.lower() == SPEAKERS_FOLDER else None


def group_files(
    folder: Path, files: Sequence[Path], named: Sequence[Path] = ()
) -> tuple[list[tuple[str, FileSet]], list[Path]]:
    """Each interview with its id, and the files of no known kind. With `named`, only the interviews of those."""
    inner = [path for file in files if file.name.lower() == SPEAKERS_FOLDER for path in sorted(file.glob("[!.]*"))]
    files = [path for path in dict.fromkeys([*files, *inner, *named]) if not path.is_dir()]
    transcripts = [path for path in files if path.suffix.lower() in TRANSCRIPT_SUFFIXES]
    media = [path for path in files if path.suffix.lower() in MEDIA_SUFFIXES or path in named]
    media = [path for path in media if path not in transcripts]
    rttms = tuple(path for path in files if path.suffix.lower() == RTTM_SUFFIX)

    speakers = [path for path in media if speaker_of(path)]
    if sum(path in named for path in speakers) == 1 or len(speakers) == 1:  # One speaker's file, on its own.
        speakers = []
    recordings: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(media, key=lambda path: (path not in named, path.suffix.lower() not in VIDEO_SUFFIXES)):
        if path not in speakers:
            recordings[_meeting(path)].append(path)
    of_speakers = next(iter(recordings)) if len(recordings) == 1 else ""
    if speakers and not of_speakers:
        recordings[""] = speakers[:1]
    written: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(transcripts, key=lambda path: TRANSCRIPT_SUFFIXES.index(path.suffix.lower())):
        written[_recording_of(path, list(recordings))].append(path)
    unpaired = tuple(path for key, paths in written.items() if key not in recordings for path in paths)

    groups = []
    for key in dict.fromkeys([*recordings, *written]):
        first, copies = next(iter(recordings[key]), None), recordings[key][1:]
        own = tuple(speakers) if key == of_speakers else ()
        found = FileSet(first, own, tuple(written.get(key, ())), rttms if first else (), copies=tuple(copies))
        if chosen := tuple(path for path in found.transcripts if path in named):
            found = replace(found, transcripts=chosen, must_use_transcript=True)
        elif first and not found.transcripts:
            found = replace(found, unpaired=unpaired)
        if not named or set(named) & set(found.paths):
            name = found.paths[0].stem if key else _folder_name(folder)
            groups.append((as_id(name), found))
    return groups, sorted({*files} - {*media, *transcripts, *rttms})


def as_id(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name).strip(".") or "recording"


def _meeting(path: Path) -> str:
    """What the files of one recording have in common."""
    stem = _VIEW.sub("", path.stem.lower())
    return _ZOOM_VIDEO.sub("audio", stem) if stem != "zoom_0" else "audio_only"


def _recording_of(transcript: Path, recordings: Sequence[str]) -> str:
    stem = _meeting(transcript)
    bare = _TRANSCRIPT_ENDING.sub("", stem)
    bare = Path(bare).stem if Path(bare).suffix in MEDIA_SUFFIXES else bare  # As in talk.mp3.vtt.
    if stem in recordings or bare in recordings:
        return stem if stem in recordings else bare
    fitting = [key for key in recordings if stem in _UNNAMED_TRANSCRIPTS or _TEAMS_DATE.sub("", key) == bare]
    return fitting[0] if len(fitting) == 1 else bare or stem


def _folder_name(folder: Path) -> str:
    return (folder.parent if folder.name.lower() == SPEAKERS_FOLDER else folder).name
