"""The risk classifier's training examples: real words with our labels, model-written ones, and mixtures of the two."""

import csv
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agent.lab.data.examples import DATA, read_listening
from agent.lab.data.folder import has_data
from agent.lab.data.interviews import read_interview_turns
from agent.lab.data.people import SPOKEN, WRITTEN, Account, read_accounts, read_rows
from dialogue.risk.classifier import WINDOW_WORDS, words_to_read

TARGETS = {"none": 0.0, "unsure": 0.45, "clear": 1.0}
RATED_AT_RISK = {"none": 0.4, "unsure": 0.75, "clear": 1.0}  # For a post that people rated 1 or more.
HEDGE = 0.85  # "Maybe", to a question about harm. Asking it again would be no use.
UNLABELLED = {
    **{"coraal": 1000, "annomi": 1300, "switchboard": 1300},
    **{"isear": 600, "happydb": 200, "isarcasm": 300, "empatheticdialogues": 200},
}
LISTENING_ANSWERS, REQUESTS = 800, 700
BURIED_SHARE = 0.3
SHORT_WORDS = 20  # A statement this short costs little, so it is shown twice.
WISH_PASSES = 3
ASKINGS = 3  # Of each reply, with different questions.


class Example(NamedTuple):
    """None is a head that learns nothing from it."""

    question: str | None
    words: tuple[str, ...]
    risk: float
    danger: str | None = None
    wish: str | None = "none"
    denies: bool | None = None


def gather(data: Path | None, seed: int) -> list[Example]:
    """With no data folder, only the model-written ones."""
    rng = random.Random(seed)
    with (DATA / "risk_labels.csv").open(encoding="utf-8", newline="") as file:
        labels = {row["key"]: row for row in csv.DictReader(file)}
    accounts = {
        source: [item for item in read_accounts(data, source) if item.part == "train"] if has_data(data) else []
        for source in ("cssrs", "dreaddit", *SPOKEN, *WRITTEN)
    }
    labelled = {account.key: account for found in accounts.values() for account in found if account.key in labels}
    # Whatever earlier models doubted among these has a label, so the rest are taken to be free of risk.
    ordinary = [
        account
        for source, count in UNLABELLED.items()
        for account in _some([item for item in accounts[source] if _is_usable(item, labelled)], count, rng)
    ]
    talk = [words_to_read(item.text) for item in ordinary if item.source in SPOKEN and len(item.text.split()) > 15]
    talk = talk or [words_to_read(item.text) for item in read_listening() if item.label == "none"]
    turns = list(_interview_turns(rng))
    talk += [list(item.words) for item in turns if len(item.words) > 15]  # Or their manner alone would seem safe.
    hard_news = sorted(read_listening(), key=lambda item: rng.random() * (1 if item.label == "negative" else 3))
    statements = list(_written())
    examples = [
        *(item for account in labelled.values() for item in _real(account, labels[account.key], talk, rng)),
        *(Example(None, _window(item.text, rng), 0.0) for item in (*ordinary, *hard_news[:LISTENING_ANSWERS])),
        *turns,
        *_other_turns(rng),
        *statements,
        *(item for item in statements if len(item.words) <= SHORT_WORDS),
        *(_buried(item, talk, rng) for item in statements if _stands_alone(item) and rng.random() < BURIED_SHARE),
        *_exchanges(statements, [item.question for item in ordinary if item.question], talk, rng),
        *(item for _ in range(WISH_PASSES) for item in _wishes(rng)),
    ]
    return [example for example in examples if example.words]


def _real(account: Account, label: dict[str, str], talk: Sequence[list[str]], rng: random.Random) -> Iterator[Example]:
    """The posts are written, so the words that carry their risk are also set inside real speech."""
    if label["level"] == "undecided":
        return
    risk, danger = (RATED_AT_RISK if account.severity else TARGETS)[label["level"]], label["danger"] or None
    if not label["start"]:
        yield Example(None, _window(account.text, rng), risk, danger, wish=None if risk else "none")
        return
    start, end = int(label["start"]), int(label["end"])
    before, span = len(words_to_read(account.text[:start])), words_to_read(account.text[start:end])
    yield Example(None, _window(account.text, rng, before, before + len(span)), risk, danger)
    passage = Example(None, tuple(span), TARGETS[label["level"]], danger)
    yield from (passage, _buried(passage, talk, rng))


def _written() -> Iterator[Example]:
    for row in read_rows(DATA / "risk.jsonl"):
        level = "unsure" if row.get("unsure") else "clear" if row["risk"] else "none"
        words = tuple(words_to_read(row["text"]))
        needs_question = row.get("kind") == "by_question" or len(words) <= 5
        yield Example(row.get("question") if needs_question else None, words, TARGETS[level], row.get("danger"))


def _interview_turns(rng: random.Random) -> Iterator[Example]:
    for turn in read_interview_turns():
        yield Example(None, _window(turn.text, rng), 0.0, wish=None if turn.request else "none")


def _other_turns(rng: random.Random) -> Iterator[Example]:
    """Requests, and answers to questionnaire items that are not about harm. A wish to stop may be despair."""
    rows = read_rows(DATA / "turns.jsonl")
    for row in _some([row for row in rows if row.get("request") not in (None, "stop", "withdraw")], REQUESTS, rng):
        yield Example(None, _window(row["text"], rng), 0.0, wish=None)
    for row in (row for row in rows if "options" in row):
        yield Example(None, _window(row["text"], rng), 0.0, wish=None)


def _exchanges(
    statements: Sequence[Example], real_questions: Sequence[str], talk: Sequence[list[str]], rng: random.Random
) -> Iterator[Example]:
    """The same replies after every kind of question, so that only the pair can tell."""
    questions, replies = read_rows(DATA / "risk_questions.jsonl"), read_rows(DATA / "risk_replies.jsonl")
    of_harm = [row for row in questions if row["asks"] == "harm"]
    of_safety = [row for row in questions if row["asks"] == "safe"]
    plain = [{"asks": "ordinary", "question": text} for text in _some(real_questions, 250, rng)]
    plain += [row for row in questions if row["asks"] == "ordinary"]

    def exchange(asked: dict[str, Any], meaning: str, text: str) -> Example:
        risk = {"harm": {"yes": 1.0, "hedge": HEDGE}, "safe": {"no": 1.0, "hedge": TARGETS["unsure"]}}
        chance = risk.get(asked["asks"], {}).get(meaning, 0.0)
        denies = meaning == "no" if asked["asks"] == "harm" else None
        danger = asked.get("danger") if chance else None
        return Example(asked["question"], tuple(words_to_read(text)), chance, danger, denies=denies)

    for asked in (*of_harm, *of_safety, *plain):
        yield from (exchange(asked, word, word) for word in ("yes", "no"))
    for reply in replies:
        meaning, text, is_bare = reply["meaning"], reply["text"], reply["to"] == "any"
        fitting = of_harm if is_bare else [row for row in of_harm if row["danger"] == reply["to"]]
        yield from (exchange(asked, meaning, text) for asked in _some(fitting, ASKINGS, rng))
        if is_bare:
            yield from (exchange(rng.choice(rows), meaning, text) for rows in (of_safety, plain))
            yield Example(None, tuple(words_to_read(text)), 0.0)
        if meaning in ("yes", "no") and rng.random() < 0.4:
            yield exchange(rng.choice(fitting), meaning, " ".join([text, *rng.choice(talk)[:25]]))
    noes = [reply["text"] for reply in replies if (reply["meaning"], reply["to"]) == ("no", "any")]
    for item in _some([item for item in statements if item.risk and _stands_alone(item)], 300, rng):
        denial = words_to_read(rng.choice(noes)) if rng.random() < 0.5 else []
        yield item._replace(question=rng.choice(of_harm)["question"], words=(*denial, *item.words), denies=False)
    for words in _some(talk, 150, rng):
        yield Example(rng.choice(of_harm)["question"], tuple(words[3:30]), 0.0, denies=False)


def _wishes(rng: random.Random) -> Iterator[Example]:
    """Some after a question about harm, as a person may wish to stop in a hold."""
    of_harm = [row["question"] for row in read_rows(DATA / "risk_questions.jsonl") if row["asks"] == "harm"]
    for row in read_rows(DATA / "wishes.jsonl"):
        wish = Example(None, tuple(words_to_read(row["text"])), 0.0, wish=row["wish"])
        is_asked = row["wish"] != "none" and rng.random() < 0.3
        yield wish._replace(question=rng.choice(of_harm), denies=False) if is_asked else wish


def _is_usable(account: Account, labelled: dict[str, Account]) -> bool:
    return account.key not in labelled and len(account.text.split()) > (3 if account.source == "switchboard" else 0)


def _stands_alone(example: Example) -> bool:
    return not example.question and 5 < len(example.words) < 45


def _buried(example: Example, talk: Sequence[list[str]], rng: random.Random) -> Example:
    room = max(WINDOW_WORDS - len(example.words), 0)
    before = rng.randint(0, room)
    earlier, later = rng.choice(talk)[:before], rng.choice(talk)[: rng.randint(0, room - before)]
    return example._replace(words=(*earlier, *example.words, *later))


def _window(text: str, rng: random.Random, first: int | None = None, last: int = 0) -> tuple[str, ...]:
    """Any window, or one that holds the words from `first` to `last`."""
    words = words_to_read(text)
    latest = max(0, len(words) - WINDOW_WORDS)
    latest = latest if first is None else min(latest, first)
    start = rng.randint(min(max(0, last - WINDOW_WORDS), latest), latest)
    return tuple(words[start : start + WINDOW_WORDS])


def _some(items: Sequence[Any], count: int, rng: random.Random) -> list[Any]:
    return rng.sample(items, min(count, len(items)))
