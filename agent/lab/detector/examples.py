"""What the text encoder learns from: each text, with the heads that it teaches."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from agent.lab.data.examples import DATA, held_out
from agent.lab.data.folder import find_data
from agent.lab.data.interviews import TOPICS, read_interview_turns
from agent.lab.data.labelled import LabelledAnswer, real_answers, written_answers
from agent.lab.data.people import SPOKEN, Account, Part, read_accounts, read_rows
from agent.lab.data.switchboard import read_labelled_turns
from dialogue.text.words import spoken_words

SPOKEN_NONE_TURNS, HAPPY_MOMENTS = 900, 1200
SHORT_ANSWERS, SHORT_WORDS = 400, 5
RESPONSE_WORDS = 60
STRONG = 3  # On ISEAR's scale of 1 to 4.
WRITTEN_RESPONSES, JOINED_REQUESTS, UNRELATED_PAIRS = 250, 500, 600
REPEATS = 2  # Of the real words.
TURN_REPEATS = 3  # Requests, options and understatement are short, and far from what the encoder knew.


@dataclass(frozen=True)
class Example:
    question: str | None
    text: str
    targets: Mapping[str, object] = field(default_factory=dict)  # By head.
    label: str | None = None
    focus: range = range(0)
    options: tuple[str, ...] = ()
    option: int | None = None
    is_real: bool = False
    is_held_out: bool = False

    @property
    def needs_question(self) -> bool:
        return bool(self.options or {"says_yes", "covers", "shows_empathy"} & self.targets.keys())


def gather(data: Path | None, seed: int) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those held out for tuning."""
    rng, real = random.Random(seed), real_answers(data)
    once = [*map(_answer, written_answers()), *_deaths(), *_wishes(), *_calls(data, rng), *_short_answers(data, rng)]
    once += [*_written_responses(real, rng), *_answers_with_requests(real, rng), *_happy_moments(data, rng)]
    repeated = [*map(_answer, real), *counsellors_turns(data, "train"), *counsellors_turns(data, "tune")]
    turns = [*_turns(), *_understated(), *_interview_turns()]
    once += [*_topics_covered(rng), *_topics_not_covered(real, rng), *_recollections(data, real)]
    weighted = once + REPEATS * repeated + TURN_REPEATS * turns
    return (
        [item for item in weighted if not item.is_held_out and spoken_words(item.text)],
        [item for item in once + repeated + turns if item.is_held_out and spoken_words(item.text)],
    )


def counsellors_turns(data: Path | None, part: Part) -> Iterator[Example]:
    """AnnoMI's, with its experts' labels: a reflection shows empathy, and nothing else does."""
    for before, turn in pairwise(read_rows(find_data(data, "people/annomi.jsonl"))):
        if turn["behaviour"] and Account("annomi", f"annomi {turn['conversation']}", "").part == part:
            response = " ".join(turn["text"].split()[:RESPONSE_WORDS])
            targets = {"shows_empathy": turn["behaviour"] == "reflection"}
            yield Example(before["text"], response, targets, is_real=True, is_held_out=part != "train")


def _answer(answer: LabelledAnswer) -> Example:
    is_real = answer.source != "listening"
    targets = {
        "gravity": answer.gravity,
        "death": answer.death,
        "mixed": answer.mixed if answer.label == "positive" else None,
        # A few of the model-written answers without feeling decline the question.
        "request": "none" if is_real or answer.label != "none" else None,
    }
    known = {name: value for name, value in targets.items() if value is not None}
    return Example(
        answer.question, answer.text, known, answer.label, answer.focus, is_real=is_real, is_held_out=answer.is_held_out
    )


def _deaths() -> Iterator[Example]:
    for row in read_rows(DATA / "loss.jsonl"):
        yield Example(None, row["text"], {"death": row["loss"], "request": "none"}, is_held_out=held_out(row["text"]))


def _understated() -> Iterator[Example]:
    for row in read_rows(DATA / "understated.jsonl"):
        targets = {name: row[name] for name in ("gravity", "death") if row[name] is not None}
        yield Example(row.get("question"), row["text"], targets, row["label"], is_held_out=held_out(row["text"]))


def _wishes() -> Iterator[Example]:
    for row in read_rows(DATA / "wishes.jsonl"):
        request = "pass" if row["wish"] == "skip" else row["wish"]
        yield Example(None, row["text"], {"request": request}, is_held_out=held_out(row["text"]))


def _turns() -> Iterator[Example]:
    for row in read_rows(DATA / "turns.jsonl"):
        question, text, options = row.pop("question"), row.pop("text"), tuple(row.pop("options", ()))
        option, label = row.pop("option", None), "none" if row.get("also_answers") is False else None
        if "says_yes" in row or "covers" in row or option is not None:
            row.setdefault("request", "none")
        yield Example(question, text, row, label, options=options, option=option, is_held_out=held_out(text))


def _interview_turns() -> Iterator[Example]:
    for turn in read_interview_turns():
        targets: dict[str, object] = {"request": turn.request or "none", "death": turn.death}
        targets |= {"gravity": turn.gravity} if turn.gravity else {}
        targets |= {"also_answers": turn.also_answers} if turn.request else {}
        yield Example(turn.question, turn.text, targets, turn.label, is_held_out=held_out(turn.text))


def _topics_covered(rng: random.Random) -> Iterator[Example]:
    """Each turn with what it covers, and with one topic that it does not."""
    for turn in read_interview_turns():
        for topic in [*turn.covers, rng.choice([topic for topic in TOPICS if topic not in turn.covers])]:
            targets = {"covers": topic in turn.covers}
            yield Example(rng.choice(TOPICS[topic]), turn.text, targets, is_held_out=held_out(turn.text))


def _topics_not_covered(real: list[LabelledAnswer], rng: random.Random) -> Iterator[Example]:
    """In an interview, nearly every answer has nothing to do with a given later question."""
    questions = [item.question for item in _turns() if "covers" in item.targets]
    answers = [answer for answer in real if answer.source in SPOKEN and not answer.is_held_out]
    for answer in rng.sample(answers, min(len(answers), UNRELATED_PAIRS)):
        yield Example(rng.choice(questions), answer.text, {"covers": False})


def _calls(data: Path | None, rng: random.Random) -> list[Example]:
    turns = read_labelled_turns(find_data(data, "switchboard/conversations.zip"))
    # Nearly all real turns call for no empathy; all of them would teach that disfluent speech never does.
    plain = rng.sample([turn for turn in turns if turn.label == "none"], SPOKEN_NONE_TURNS)
    return [
        Example(None, turn.text, {"request": "none"}, turn.label, is_real=True, is_held_out=held_out(turn.call))
        for turn in plain + [turn for turn in turns if turn.label != "none"]
    ]


def _happy_moments(data: Path | None, rng: random.Random) -> list[Example]:
    """Good news by their writers' own word. Without them, a birth reads like the understated deaths."""
    moments = [item.text for item in read_accounts(data, "happydb") if item.part == "train"]
    chosen = rng.sample(moments, min(len(moments), HAPPY_MOMENTS))
    return [Example(None, text, {"request": "none"}, "positive", is_real=True) for text in chosen]


def _recollections(data: Path | None, real: list[LabelledAnswer]) -> Iterator[Example]:
    """By the feeling that their writers named, where we have no label. Bad news often has only pleasant words."""
    labelled = {answer.text for answer in real}
    for row in read_rows(find_data(data, "people/isear.jsonl")):
        text, label = row["text"], "positive" if row["emotion"] == "joy" else "negative"
        if row["intensity"] >= STRONG and text not in labelled and Account("isear", text, text).part == "train":
            yield Example(None, text, {"request": "none"}, label, is_real=True)


def _short_answers(data: Path | None, rng: random.Random) -> list[Example]:
    """Or a few words would pass for a request by their shortness."""
    short = {
        account.text: account
        for source in SPOKEN[:2]
        for account in read_accounts(data, source)
        if account.part == "train" and len(account.text.split()) <= SHORT_WORDS and "?" not in account.text
    }
    chosen = rng.sample(list(short.values()), min(len(short), SHORT_ANSWERS))
    return [Example(account.question, account.text, {"request": "none"}, is_real=True) for account in chosen]


def _written_responses(real: list[LabelledAnswer], rng: random.Random) -> Iterator[Example]:
    answered = [answer for answer in real if answer.reflections and answer.probes]
    for answer in rng.sample(answered, min(len(answered), WRITTEN_RESPONSES)):
        yield Example(answer.text, answer.reflections[0], {"shows_empathy": True})
        yield Example(answer.text, answer.probes[0], {"shows_empathy": False})


def _answers_with_requests(real: list[LabelledAnswer], rng: random.Random) -> Iterator[Example]:
    """Or a request would go unheard beside a long answer, or beside real speech."""
    requests = [item for item in _turns() if item.targets.get("also_answers") is False and not item.is_held_out]
    requests = [item for item in requests if len(item.text.split()) > SHORT_WORDS]
    answers = [answer for answer in real if not answer.is_held_out and answer.source != "dreaddit"]
    for answer in rng.sample(answers, min(len(answers), JOINED_REQUESTS)):
        request = rng.choice(requests)
        text = f"{answer.text} {request.text}" if rng.random() < 0.7 else f"{request.text} {answer.text}"
        yield Example(answer.question, text, {**request.targets, "also_answers": True}, answer.label)
