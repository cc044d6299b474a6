"""Opens one interview: picks its files, reads its transcript, and repairs or excludes what is known to be wrong."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from perception.recordings.companions import FileSet, speaker_of
from perception.recordings.containers import Member, gather
from perception.recordings.defects import INTERRUPTIONS_S, TRANSCRIPT_OFFSETS_S, TRUNCATED_AT_SOURCE
from perception.recordings.formats.reader import TranscriptFile, read_transcript_file
from perception.recordings.formats.rttm import SpeakerTimes, read_rttm
from perception.recordings.roles import NAMES_LISTED
from perception.recordings.soundtrack import Channel
from perception.recordings.sources import Source
from perception.recordings.transcripts import Transcript, Utterance, as_transcript, read_transcript


@dataclass
class Recording:
    id: str
    files: dict[str, Member] = field(default_factory=dict)  # By role.
    transcript: Transcript | None = None
    excluded: list[tuple[float, float]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # All that was repaired, excluded or missing.
    speaker_files: dict[str, Member] = field(default_factory=dict)
    speaker_times: SpeakerTimes = field(default_factory=dict)
    videos: list[Member] = field(default_factory=list)  # One after another. They may be files with no picture.
    channels: tuple[Channel, ...] = ()  # Those to listen to, once they are known.
    holds_interviewer: bool = True  # Whether those channels do.

    @property
    def interviewer(self) -> list[Utterance]:
        return self.transcript.interviewer if self.transcript else []

    @property
    def masked(self) -> list[tuple[float, float]]:
        """Where the audio is not the participant's answer."""
        lines = self.interviewer if self.holds_interviewer else []
        return sorted([*self.excluded, *((line.start_s, line.end_s) for line in lines)])


def open_recording(source: Source, roles: Collection[str], scratch: Path, max_s: float) -> Recording:
    """Only files of the given `roles` are touched; those in archives are copied under `scratch`."""
    recording = Recording(source.id)
    if source.containers:
        _join_containers(recording, source, roles, scratch, max_s)
        _mend_known_defects(recording)
    else:
        _take_media(recording, source.files)
        if file := _best_transcript(recording, source.files, max_s):
            recording.transcript = as_transcript(file, max_s, source.interviewers)
    if recording.transcript:
        recording.notes += recording.transcript.notes
        if source.containers:
            _exclude_rows(recording, recording.transcript)
    return recording


def _take_media(recording: Recording, files: FileSet) -> None:
    if not files.media:
        return
    recording.files["audio"] = Member(files.media, str(files.media))
    recording.videos.append(recording.files["audio"])
    for path in files.speaker_files:
        name = speaker_of(path) or path.stem
        recording.speaker_files[path.stem if name in recording.speaker_files else name] = Member(path, str(path))
    if files.copies:
        recording.notes.append(f"{_names(files.copies)}: skipped, as {files.media.name} is the same recording by name")
    if files.unpaired:
        recording.notes.append(f"{_names(files.unpaired)}: not used, as the name differs; pair one with --transcript")
    for path in files.rttms:
        is_its_own = files.must_use_rttm or path.stem.lower() == files.media.stem.lower()
        try:
            held = read_rttm(path)
            times = next(iter(held.values())) if is_its_own and len(held) == 1 else held.get(files.media.stem)
            if not times:
                raise ValueError(f"{path} has no speaker times for {files.media.stem}, only for {next(iter(held))}")
        except ValueError as error:
            if is_its_own:
                raise
            recording.notes.append(f"{path.name} was not used: {error}")
        else:
            if is_its_own or not recording.speaker_times:
                recording.speaker_times = times


def _best_transcript(recording: Recording, files: FileSet, max_s: float) -> TranscriptFile | None:
    """Speakers count for more than times. One that cannot be read is noted, if anything else gives the words."""
    read, failures = {}, {}
    for path in files.transcripts:
        try:
            read[path] = read_transcript_file(path, str(path), max_s)
            if not any(cue.text.strip() for cue in read[path].cues):
                del read[path]
                raise ValueError(f"{path} holds no words; check the file")
        except ValueError as error:
            failures[path] = error
    if failures and not read and (files.must_use_transcript or not files.media):
        raise next(iter(failures.values()))
    recording.notes += [f"{path.name} was not used: {error}" for path, error in failures.items()]
    if not read:
        return None
    best = max(read, key=lambda path: (read[path].has_speakers, read[path].has_times))
    recording.files["transcript"] = Member(best, str(best))
    if others := [path for path in read if path != best]:
        recording.notes.append(f"{_names(others)}: skipped, as {best.name} tells as much or more")
    return read[best]


def _names(paths: Collection[Path]) -> str:
    names = [path.name for path in paths]
    return ", ".join(names[:NAMES_LISTED]) + f" and {len(names) - NAMES_LISTED} more" * (len(names) > NAMES_LISTED)


def _join_containers(recording: Recording, source: Source, roles: Collection[str], scratch: Path, max_s: float) -> None:
    """A transcript with speakers wins, and brings its own audio. A container that fails is noted if another serves."""
    failures = []
    for index, container in enumerate(source.containers):
        settled = recording.transcript is not None and recording.transcript.has_speakers
        needed = [role for role in roles if not settled or role not in recording.files]
        if not needed:
            break
        try:
            files = gather(container, source.id, needed, scratch / str(index))
            member = files.get("transcript")
            transcript = read_transcript(member.path, member.name, max_s, source.interviewers) if member else None
        except ValueError as error:
            known = " (this archive is known to be truncated at its source)" * (source.id in TRUNCATED_AT_SOURCE)
            failures.append(f"{error}{known}")
            continue
        if transcript and (transcript.has_speakers or not recording.transcript):
            recording.transcript, recording.files = transcript, recording.files | files
        else:
            recording.files = files | recording.files
    if not recording.files.keys() & {"audio", "transcript"}:
        wanted = (
            f"{source.containers[0]} has no {source.id}_TRANSCRIPT.csv or {source.id}_AUDIO.wav; check its contents"
        )
        raise ValueError(failures[0] if failures else wanted)
    recording.notes += failures


def _mend_known_defects(recording: Recording) -> None:
    offset_s = TRANSCRIPT_OFFSETS_S.get(recording.id)
    if offset_s and recording.transcript and recording.transcript.has_speakers:
        recording.transcript.shift(offset_s)
        recording.notes.append(f"known defect: {offset_s} s was added to the transcript's times to match the audio")
    if span := INTERRUPTIONS_S.get(recording.id):
        recording.excluded.append(span)
        if recording.transcript:
            recording.transcript.interruptions_s.append(span[0])
        recording.notes.append(f"known defect: an interruption from {span[0]:g} to {span[1]:g} s was excluded")


def _exclude_rows(recording: Recording, transcript: Transcript) -> None:
    for rows in (transcript.participant, transcript.interviewer):
        rows[:] = [row for row in rows if not any(span[0] <= _middle(row) < span[1] for span in recording.excluded)]
    if first := next((line for line in transcript.interviewer if line.text), None):
        set_up = [row for row in transcript.participant if row.start_s < first.start_s]
        recording.excluded.append((0.0, first.start_s))
        if set_up:
            transcript.participant = transcript.participant[len(set_up) :]
            recording.notes.append(
                f"{len(set_up)} rows of set-up talk before the interviewer's first line were excluded"
            )


def _middle(row: Utterance) -> float:
    return (row.start_s + row.end_s) / 2
