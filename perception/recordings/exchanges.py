"""Groups a transcript into turns, and sets each beside the interviewer's question and response."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from perception.recordings.transcripts import Utterance
from perception.recordings.wizard import Wizard, response_label

MIN_INSTANCE_S = 1.5  # The paper drops shorter ones.


@dataclass(frozen=True)
class Exchange:
    """A participant's turn, in its place in the interview."""

    turn: Utterance
    question: str | None
    ends_instance: bool
    label: str | None = None  # Of the interviewer's response, on the last turn of an instance.
    response: str | None = None


def group_turns(
    participant: Sequence[Utterance], interviewer: Sequence[Utterance], wizard: Wizard, gap_s: float
) -> list[list[Utterance]]:
    """A turn ends where the interviewer speaks, unless it is a backchannel under the participant's speech.

    With no interviewer lines, it ends at a gap of `gap_s`.
    """
    starts = [line.start_s for line in interviewer]
    turns: list[list[Utterance]] = []
    for row in participant:
        if not turns:
            goes_on = False
        elif interviewer:
            last = turns[-1][-1]
            between = interviewer[bisect_right(starts, last.start_s) : bisect_right(starts, row.start_s)]
            goes_on = all(
                not line.text or (line.start_s < last.end_s and wizard.read(line.text).is_backchannel)
                for line in between
            )
        else:
            goes_on = row.start_s - turns[-1][-1].end_s < gap_s
        if goes_on:
            turns[-1].append(row)
        else:
            turns.append([row])
    return turns


def as_one(rows: Sequence[Utterance]) -> Utterance:
    return Utterance(rows[0].start_s, max(row.end_s for row in rows), " ".join(row.text for row in rows))


def place_turns(turns: Sequence[Utterance], interviewer: Sequence[Utterance], wizard: Wizard) -> list[Exchange]:
    """With no interviewer lines, each turn is an instance of its own."""
    spoken = [line for line in interviewer if line.text]
    starts, readings = [line.start_s for line in spoken], [wizard.read(line.text) for line in spoken]
    bounds = [0, *(bisect_right(starts, turn.start_s) for turn in turns), len(spoken)]
    exchanges, question = [], None
    for index, turn in enumerate(turns):
        asked = [line.question for line in readings[bounds[index] : bounds[index + 1]] if line.question]
        question = asked[-1] if asked else question
        after = range(bounds[index + 1], bounds[index + 2])
        said = [at for at in after if not (readings[at].is_backchannel and spoken[at].end_s < turn.end_s)]
        is_last = index + 1 == len(turns)
        label = response_label([readings[at] for at in said], is_last)
        response = " ".join(spoken[at].text for at in said) if label else None
        exchanges.append(Exchange(turn, question, bool(label) or is_last or not spoken, label, response))
    return exchanges


def group_instances(exchanges: Sequence[Exchange]) -> list[list[Exchange]]:
    instances: list[list[Exchange]] = [[]]
    for exchange in exchanges:
        instances[-1].append(exchange)
        if exchange.ends_instance:
            instances.append([])
    return [instance for instance in instances if instance]


def spoken_s(instance: Sequence[Exchange]) -> float:
    return sum(exchange.turn.end_s - exchange.turn.start_s for exchange in instance)
