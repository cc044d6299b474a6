"""Groups a transcript into turns, and sets each beside the interviewer's question and response."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from perception.recordings.cues import SENTENCE_BREAK
from perception.recordings.transcripts import Transcript, Utterance
from perception.recordings.wizard import WizardPhrases, response_label

MIN_INSTANCE_S = 1.5  # The paper drops shorter ones.
LONG_TURN_S = 30.0
CONTEXT_CHARACTERS = 2000
POLARITIES = ("negative", "positive")

# From what was said and the response to it, the polarity of the response's empathy, if it has any.
EmpathyJudge = Callable[[str, str], str | None]


@dataclass(frozen=True)
class Exchange:
    """A participant's turn, in its place in the interview."""

    turn: Utterance
    question: str | None
    ends_instance: bool
    label: str | None = None  # Of the interviewer's response, on the last turn of an instance.
    response: str | None = None


def group_turns(transcript: Transcript, wizard: WizardPhrases, gap_s: float) -> list[list[Utterance]]:
    """A turn ends where the interviewer speaks, unless it is a backchannel under the participant's speech.

    With no interviewer lines, it ends at a gap of `gap_s`, or with a sentence once it is long: Whisper leaves no gaps.
    """
    starts = [line.start_s for line in transcript.interviewer]

    def goes_on(first: Utterance, last: Utterance, row: Utterance) -> bool:
        if any(last.start_s < time_s <= row.end_s for time_s in transcript.interruptions_s):
            return False
        if not starts:
            is_long = last.end_s - first.start_s > LONG_TURN_S and last.text.endswith((".", "?", "!"))
            return transcript.has_times and row.start_s - last.end_s < gap_s and not is_long
        between = transcript.interviewer[bisect_right(starts, last.start_s) : bisect_right(starts, row.start_s)]
        return all(
            not line.text or (line.start_s < last.end_s and wizard.read(line.text).is_backchannel) for line in between
        )

    turns: list[list[Utterance]] = []
    for row in transcript.participant:
        if turns and goes_on(turns[-1][0], turns[-1][-1], row):
            turns[-1].append(row)
        else:
            turns.append([row])
    return turns


def as_one(rows: Sequence[Utterance]) -> Utterance:
    text, recognised = " ".join(row.text for row in rows), tuple(part for row in rows for part in row.recognised)
    return Utterance(rows[0].start_s, max(row.end_s for row in rows), text, recognised)


def place_turns(
    turns: Sequence[Utterance], transcript: Transcript | None, wizard: WizardPhrases, judge: EmpathyJudge | None = None
) -> list[Exchange]:
    """With no interviewer lines, each turn is an instance of its own. With no `judge`, phrases alone give labels."""
    spoken = [line for line in transcript.interviewer if line.text] if transcript else []
    if not transcript or not spoken:
        return [Exchange(turn, None, True) for turn in turns]
    starts = [line.start_s for line in spoken]
    bounds = [0, *(bisect_right(starts, turn.start_s) for turn in turns), len(spoken)]
    exchanges: list[Exchange] = []
    question, answer = None, ""
    for turn, before, after, end, following in zip(
        turns, bounds, bounds[1:], bounds[2:], [*turns[1:], None], strict=False
    ):
        asked = [reading.question for line in spoken[before:after] if (reading := wizard.read(line.text)).question]
        if asked and judge:
            question = _question_in(spoken[before:after], bool(exchanges) and exchanges[-1].label in POLARITIES)
        elif asked:
            question = asked[-1]
        next_s = following.end_s if following else math.inf
        cut_s = min((time_s for time_s in transcript.interruptions_s if turn.start_s < time_s <= next_s), default=None)
        lines = [line for line in spoken[after:end] if cut_s is None or line.start_s < cut_s]
        response = _response_to(turn, lines, transcript.wordless, wizard)
        readings, said = [wizard.read(line.text) for line in response], " ".join(line.text for line in response)
        label = response_label(readings, is_last=following is None)
        answer = f"{answer} {turn.text}".strip()[-CONTEXT_CHARACTERS:]
        if judge and not all(reading.is_backchannel for reading in readings):
            label = judge(answer, said) or (label and "none")
        ends = bool(label) or following is None or cut_s is not None
        exchanges.append(Exchange(turn, question, ends, label, said if label else None))
        answer = "" if ends else answer
        question = question if cut_s is None else None
    return exchanges


def _question_in(lines: Sequence[Utterance], opens_with_empathy: bool) -> str:
    """In a person's own words, less their empathy for the answer before."""
    sentences = SENTENCE_BREAK.split(" ".join(line.text for line in lines))
    first = next((index for index, sentence in enumerate(sentences) if "?" in sentence), len(sentences) - 1)
    return " ".join(sentences[first if opens_with_empathy else 0 :])[-CONTEXT_CHARACTERS:]


def _response_to(
    turn: Utterance, lines: Sequence[Utterance], wordless: Sequence[Utterance], wizard: WizardPhrases
) -> list[Utterance]:
    """What follows a new question and a scrubbed or unintelligible answer to it responds to that answer instead."""
    response, asked_s = [], math.inf
    for line in lines:
        if any(asked_s < row.start_s < line.start_s for row in wordless):
            break
        reading = wizard.read(line.text)
        if not (reading.is_backchannel and line.end_s < turn.end_s):
            response.append(line)
        if reading.is_new_question:
            asked_s = min(asked_s, line.start_s)
    return response


def group_instances(exchanges: Sequence[Exchange]) -> list[list[Exchange]]:
    instances: list[list[Exchange]] = [[]]
    for exchange in exchanges:
        instances[-1].append(exchange)
        if exchange.ends_instance:
            instances.append([])
    return [instance for instance in instances if instance]


def spoken_s(instance: Sequence[Exchange]) -> float:
    return sum(exchange.turn.end_s - exchange.turn.start_s for exchange in instance)
