"""Logs as time-aligned tiers, for ELAN and Praat."""

from collections.abc import Iterator
from pathlib import Path

from pympi.Elan import Eaf
from pympi.Praat import TextGrid

from agent.records.conversation import one_line
from agent.records.reading import LoggedInterview
from agent.records.turn_record import TurnRecord
from perception.recordings.transcripts import Utterance

SHORTEST_S = 0.002
TIERS = ("participant", "interviewer", "question", "verdict", "action", "causes", "reply", "reference")


def speech_of(interview: LoggedInterview) -> Iterator[tuple[str, Utterance]]:
    """Who said what, under DAIC-WOZ's two speaker names."""
    for record in interview.turns:
        yield "Participant", _during(record, record.text)
    for event in interview.played():
        yield "Ellie", Utterance(event["start_s"], event["end_s"], event["heard"])


def write_elan(interview: LoggedInterview, path: Path) -> None:
    document = Eaf(author="Harken")
    for name, spans in _tiers(interview).items():
        document.add_tier(name)
        for span in spans:
            document.add_annotation(name, round(1000 * span.start_s), round(1000 * span.end_s), span.text)
    document.remove_tier("default")
    document.to_file(str(path))


def write_praat(interview: LoggedInterview, path: Path) -> None:
    tiers = _tiers(interview)
    grid = TextGrid(xmax=max((span.end_s for spans in tiers.values() for span in spans), default=1.0))
    for name, spans in tiers.items():
        tier = grid.add_tier(name)
        for span in spans:
            tier.add_interval(span.start_s, span.end_s, span.text)
    grid.to_file(str(path))


def _tiers(interview: LoggedInterview) -> dict[str, list[Utterance]]:
    tiers: dict[str, list[Utterance]] = {name: [] for name in TIERS}
    for speaker, span in speech_of(interview):
        _append(tiers["participant" if speaker == "Participant" else "interviewer"], span)
    for record in interview.turns:
        texts = {
            "question": record.question,
            "verdict": record.opportunity and record.opportunity.label,
            "action": record.action,
            "causes": " ".join(cause.word for cause in record.causes or ()),
            "reply": record.reply and record.reply.text,
            "reference": record.reference and f"{record.reference.label}: {record.reference.text}",
        }
        for name, text in texts.items():
            _append(tiers[name], _during(record, str(text or "")))
    return tiers


def _during(record: TurnRecord, text: str) -> Utterance:
    return Utterance(record.start_s or 0.0, record.end_s or 0.0, text)


def _append(tier: list[Utterance], span: Utterance) -> None:
    """Both programs refuse a span that is empty or overlaps another."""
    if text := one_line(span.text):
        start_s = max(span.start_s, tier[-1].end_s if tier else 0.0)
        tier.append(Utterance(round(start_s, 3), round(max(span.end_s, start_s + SHORTEST_S), 3), text))
