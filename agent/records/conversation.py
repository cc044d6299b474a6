"""An interview as it was spoken: who said what, in order, and under which topic."""

import re
from dataclasses import dataclass, replace

from agent.records.reading import LoggedInterview
from agent.records.turn_record import TurnRecord

HARKEN, OPERATOR, RECORDED = "Harken", "Operator", "Interviewer"


@dataclass(frozen=True)
class Passage:
    speaker: str
    text: str
    start_s: float | None
    topic: str | None = None
    turn: TurnRecord | None = None  # The participant's.


def one_line(text: str) -> str:
    """XML refuses control characters, and a line break could pass for another speaker's."""
    return " ".join(re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text).split())


def conversation(interview: LoggedInterview) -> list[Passage]:
    """One speaker's lines in a row are one passage."""
    passages: list[Passage] = []
    for line in _as_played(interview) if interview.played() else _as_recorded(interview):
        last, text = passages[-1] if passages else None, one_line(line.text)
        if last and not line.turn and (last.speaker, last.topic) == (line.speaker, line.topic):
            passages[-1] = replace(last, text=f"{last.text} {text}")
        elif text:
            passages.append(replace(line, text=text))
    return passages


def operator_lines(interview: LoggedInterview) -> dict[int, list[Passage]]:
    """By the turn that they followed, which is 0 before the first."""
    lines, turn = dict[int, list[Passage]](), 0
    for passage in conversation(interview):
        turn = passage.turn.turn if passage.turn else turn
        if passage.speaker == OPERATOR and not passage.turn:
            lines.setdefault(turn, []).append(passage)
    return lines


def _answer(interview: LoggedInterview, turn: TurnRecord) -> Passage:
    return Passage(interview.participant, turn.text, turn.start_s, turn.topic, turn)


def _as_played(interview: LoggedInterview) -> list[Passage]:
    """In the journal's order, as typed answers take no time."""
    lines: list[Passage] = []
    waiting, topic, last = list(interview.turns), None, None
    for event in interview.journal():
        if event["event"] in ("decision", "turn"):
            while waiting and waiting[0].turn <= event["record"]["turn"]:
                lines.append(_answer(interview, last := waiting.pop(0)))
                topic = last.topic
        elif event["event"] == "played" and event["heard"]:
            own_reply = last and last.reply and last.reply.source == "operator" and event["text"] in last.reply.text
            speaker = OPERATOR if event.get("by") == "operator" or own_reply else HARKEN
            cut = " [cut off]" * (event["heard"].split() != event["text"].split())
            lines.append(Passage(speaker, event["heard"] + cut, event["start_s"], topic))
        elif event["event"] == "asked":
            topic = event.get("topic") or interview.topic_asked_by(event["text"]) or topic
            if lines and not lines[-1].turn:  # It is journaled once its line has been played.
                lines[-1] = replace(lines[-1], topic=topic)
    return lines + [_answer(interview, turn) for turn in waiting]


def _as_recorded(interview: LoggedInterview) -> list[Passage]:
    """Nobody heard a replay's replies, so they are left out."""
    speaker, lines, last = HARKEN if interview.was_held_by_harken else RECORDED, list[Passage](), None
    for turn in interview.turns:
        response = last.reference.text if last and last.reference else ""
        if turn.question and (not last or turn.question != last.question) and turn.question not in response:
            lines.append(Passage(speaker, turn.question, turn.start_s, turn.topic))
        lines.append(_answer(interview, last := turn))
        if said := turn.reference.text if turn.reference else turn.reply and turn.reply.heard:
            lines.append(Passage(speaker, said, turn.end_s, turn.topic))
    return lines


def clock(seconds: float | None) -> str:
    return "" if seconds is None else f"{int(seconds // 60)}:{int(seconds % 60):02}"
