"""Evidence from a log of Harken's own: its words and features, or its recording heard and seen afresh."""

from collections.abc import Iterable, Iterator, Sequence

from agent.records.reading import LoggedInterview
from agent.records.turn_record import TurnRecord
from agent.replay.feature_cache import Turn
from perception.recordings.exchanges import Exchange
from perception.recordings.transcripts import Utterance


def logged_exchanges(logged: LoggedInterview, texts: Sequence[str]) -> list[Exchange]:
    """An operator's label, where there is one, is the reference."""
    records, exchanges = logged.turns, []
    for record, following, text in zip(records, [*records[1:], None], texts, strict=False):
        label, response = (record.reference.label, record.reference.text) if record.reference else (None, None)
        if record.operator and record.operator.label:
            label, response = record.operator.label, ""
        ends = following is None or following.instance != record.instance
        spoken = Utterance(record.start_s or 0.0, record.end_s or 0.0, text)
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
        yield Turn(text, start_s, end_s, [signals for part in parts for signals in part.signals])
