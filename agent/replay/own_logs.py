"""Evidence from a log of Harken's own: its words and features, or its recording heard and seen afresh."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agent.records.media import FEATURES, PARTICIPANT_AUDIO, videos_in
from agent.records.reading import LoggedInterview
from agent.records.turn_record import TurnRecord
from agent.replay.feature_cache import Perceived, Turn
from perception.recordings.containers import Member
from perception.recordings.exchanges import Exchange
from perception.recordings.recording import Recording
from perception.recordings.sources import OWN_LOG
from perception.recordings.transcripts import Utterance
from perception.speech.transcript import Transcript


def logged_recording(name: str, folder: Path, with_media: bool) -> Recording:
    paths = {"log": folder / OWN_LOG} | ({"audio": folder / PARTICIPANT_AUDIO} if with_media else {})
    files = {role: Member(path, str(path)) for role, path in paths.items() if path.exists()}
    return Recording(name, files, videos=[Member(path, str(path)) for path in videos_in(folder) if with_media])


def logged_features(logged: LoggedInterview, face_kind: str | None) -> Perceived:
    """A live interview keeps them beside its log, and a replay in the cache."""
    spoken = [Utterance(turn.start_s or 0.0, turn.end_s or 0.0, turn.text, _doubts(turn)) for turn in logged.turns]
    if cached := cached_features(logged):
        same_face = face_kind == logged.facts["models"].get("face")
        return replace(cached, turns=spoken, notes=logged.notes, has_usable_face=same_face)
    folder, notes = logged.folder / FEATURES, logged.notes
    if not folder.is_dir():
        notes.append("a log holds no media, so voice and face are missing")
    return Perceived(folder, spoken, notes, first_number=1)


def _doubts(turn: TurnRecord) -> tuple[Transcript, ...]:
    is_all = turn.doubtful == turn.text.split()
    return (Transcript(turn.text, is_all, tuple(turn.doubtful), turn.language),) if turn.doubtful else ()


def cached_features(logged: LoggedInterview) -> Perceived | None:
    entry = logged.facts.get("replay", {}).get("features")
    cached = Perceived.load(Path(entry)) if entry else None
    return cached if cached and len(cached.turns) == len(logged.turns) else None


def logged_exchanges(logged: LoggedInterview, heard: Sequence[Utterance]) -> list[Exchange]:
    """An operator's or a researcher's label, where there is one, is the reference for its instance."""
    records, exchanges = logged.turns, []
    corrected = {record.instance for record in records if record.operator and record.operator.label}
    for record, following, words in zip(records, [*records[1:], None], heard, strict=False):
        label, response = None, None
        if record.operator and record.operator.label:
            label, response = record.operator.label, ""
        elif record.reference and record.instance not in corrected:
            label, response = record.reference.label, record.reference.text
        ends = following is None or following.instance != record.instance
        spoken = replace(words, start_s=record.start_s or 0.0, end_s=record.end_s or 0.0)
        exchanges.append(Exchange(spoken, record.question, ends, label, response))
    return exchanges


def empathised_turns(logged: LoggedInterview) -> set[int] | None:
    """The indices of those that got their empathy in full, which moved the threshold. None unless it was live."""
    if not logged.is_live:
        return None
    numbers = {event["turn"] for event in logged.events("empathy")}
    if "cut_short" not in logged.facts:  # A log from before that event.
        numbers = {turn.turn for turn in logged.turns if turn.reply and turn.reply.heard == turn.reply.text}
        numbers &= {turn.turn for turn in logged.turns if turn.action == "empathize"}
    return {index for index, turn in enumerate(logged.turns) if turn.turn in numbers}


def in_logged_turns(recognised: Iterable[Turn], records: Sequence[TurnRecord]) -> Iterator[Turn]:
    """One turn for each of the log's, from what was recognised during it. Other sound was no turn live, either."""
    upcoming = iter(recognised)
    found = next(upcoming, None)
    for record in records:
        start_s, end_s, parts = record.start_s or 0.0, record.end_s or 0.0, []
        while found and not record.typed and found.start_s < end_s:
            if found.end_s > start_s:
                parts.append(found)
            found = next(upcoming, None)
        text = record.text if record.typed else " ".join(part.text for part in parts)
        stretches = tuple(stretch for part in parts for stretch in part.recognised)
        yield Turn(text, start_s, end_s, [signals for part in parts for signals in part.signals], stretches)
