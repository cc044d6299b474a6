"""Opens one interview: picks its files, reads its transcript, and repairs or excludes what is known to be wrong."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from perception.recordings.containers import Member, gather
from perception.recordings.defects import INTERRUPTIONS_S, TRANSCRIPT_OFFSETS_S, TRUNCATED_AT_SOURCE
from perception.recordings.sources import Source
from perception.recordings.transcripts import Transcript, Utterance, read_transcript


@dataclass
class Recording:
    id: str
    files: dict[str, Member] = field(default_factory=dict)  # By role. A media file is both "audio" and "video".
    transcript: Transcript | None = None
    excluded: list[tuple[float, float]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # All that was repaired, excluded or missing.

    @property
    def interviewer(self) -> list[Utterance]:
        return self.transcript.interviewer if self.transcript else []

    @property
    def masked(self) -> list[tuple[float, float]]:
        """Where the audio is not the participant's answer."""
        return sorted([*self.excluded, *((line.start_s, line.end_s) for line in self.interviewer)])


def open_recording(source: Source, roles: Collection[str], scratch: Path, max_s: float) -> Recording:
    """Only files of the given `roles` are touched; those in archives are copied under `scratch`."""
    recording = Recording(source.id)
    if source.media:
        recording.files = dict.fromkeys(("audio", "video"), Member(source.media, str(source.media)))
    else:
        _join_containers(recording, source, roles, scratch, max_s)
    if source.transcript:
        recording.files["transcript"] = Member(source.transcript, str(source.transcript))
        recording.transcript = read_transcript(source.transcript, str(source.transcript), max_s)
    if source.containers:
        _mend_known_defects(recording)
    if recording.transcript:
        recording.notes += recording.transcript.notes
        _exclude_rows(recording, recording.transcript)
    if not any(line.text for line in recording.interviewer):
        recording.notes.append(
            "the interviewer's stretches are unknown: there is no reference, and their words or voice may be mixed in"
        )
    return recording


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
            transcript = read_transcript(member.path, member.name, max_s) if member else None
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
