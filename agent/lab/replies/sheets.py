"""`harken eval sheet` and `harken eval reading`: replies to real people's words, for someone to read blind."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from scipy.stats import binomtest
from tqdm import tqdm

from agent.interview.commands import ReadRisk, Write
from agent.lab.data.folder import find_data
from agent.lab.data.labelled import real_answers
from agent.lab.data.people import Account, Part, key_of, read_accounts
from agent.lab.data.switchboard import read_labelled_turns
from agent.models.jobs import Jobs
from agent.models.loader import Models
from agent.records.log import open_private
from agent.replay.driver import respond
from agent.settings.user_files import read_jsonl
from dialogue.policy.protocol import Protocol
from dialogue.replies.vocabulary import LISTENER_WORDS
from dialogue.text.lexicon import FEELING_WORDS, STOP_WORDS
from dialogue.text.words import words
from perception.opportunity.detector import Trace

Reading = Literal["specific", "apt", "inapt", "hurtful"]
# Each source's share of a sheet.
SHARES = {
    "replies": {
        "isear": 0.30, "happydb": 0.18, "dreaddit": 0.16, "isarcasm": 0.10, "annomi": 0.09, "coraal": 0.09,
        "switchboard": 0.08,
    },
    "probes": {"coraal": 0.35, "annomi": 0.25, "switchboard": 0.1, "isear": 0.15, "happydb": 0.05, "dreaddit": 0.1},
}  # fmt: skip
LEAST_WORDS = {"replies": 3, "probes": 8}


class Line(BaseModel):
    source: str
    key: str
    kind: Literal["negative", "positive", "probe"]
    question: str | None = None
    text: str
    lead_in: str = ""
    sentence: str = ""
    reading: Reading | None = None


def write_sheet(models: Models, what: str, part: Part, data: Path | None, limit: int, out: Path) -> int:
    """On the test part, what Harken would say. On the others, every candidate, for the critic to learn from."""
    if out.exists() or not out.parent.is_dir():
        raise ValueError(f"{out} already exists, or its folder does not; choose another --out")
    lines_for: Callable[[Account], Iterator[Line]]
    if part != "test":
        lines_for = partial(_candidates, models, what)
    elif what == "probes":
        lines_for = partial(_probe, models)
    else:
        lines_for = partial(_reply, models, models.settings.load_protocol(probes=False))
    count, sources = 0, _accounts(data, part, what, models.settings.seed)
    with open_private(out, "x") as file, tqdm(total=limit, unit="answer") as bar:
        for source, found in sources.items():
            answered = filter(None, (list(lines_for(account)) for account in found))
            for lines in islice(answered, round(SHARES[what][source] * limit)):
                print(*(line.model_dump_json() for line in lines), sep="\n", file=file, flush=True)
                count += len(lines)
                bar.update()
    return count


def _accounts(data: Path | None, part: Part, what: str, seed: int) -> dict[str, list[Account]]:
    """By source, shuffled. The speaker learnt from none of them."""
    trained = {turn.call for turn in read_labelled_turns(find_data(data, "switchboard/conversations.zip"))}
    answered = {key_of(answer.text) for answer in real_answers(data) if answer.reflections or answer.probes}
    sources = {}
    for source in SHARES[what]:
        found = {
            item.key: item
            for item in read_accounts(data, source)
            if item.part == part and len(item.text.split()) >= LEAST_WORDS[what]
            if item.key not in answered and (part != "test" or item.group not in trained)
        }
        sources[source] = random.Random(seed).sample(list(found.values()), len(found))
    return sources


def _line(account: Account, kind: Any, **said: Any) -> Line:
    return Line(source=account.source, key=account.key, kind=kind, question=account.question, text=account.text, **said)


def _label(models: Models, account: Account) -> str:
    return models.label(models.detector.judge(account.question, account.text, Trace()))


def _reply(models: Models, protocol: Protocol, account: Account) -> Iterator[Line]:
    record = respond(models, models.settings, protocol, account.question, account.text, always=False)
    if record["action"] == "empathize":
        said, is_generated = record["reply"]["text"], record["reply"]["source"] == "generated"
        lead_in, stop, sentence = said.rpartition(". ") if is_generated else (said, "", "")
        yield _line(account, record["opportunity"]["label"], lead_in=lead_in + stop.strip(), sentence=sentence)


def _probe(models: Models, account: Account) -> Iterator[Line]:
    """Where none is written, the topic's fixed follow-up is asked, and the sentence is left empty."""
    jobs, options = Jobs(models, models.settings, lambda _: ()), models.settings.reply.options()
    if jobs.read_risk(ReadRisk(0, (), account.text, account.text)).risk.level == "none":
        written = jobs.write(Write(0, account.question, account.text, "probe", options, ()))
        yield _line(account, "probe", sentence=written.sentence or "")


def _candidates(models: Models, what: str, account: Account) -> Iterator[Line]:
    if (kind := "probe" if what == "probes" else _label(models, account)) != "none":
        composer, options = models.composer, models.settings.reply.options()
        subject = composer.understand(account.question, account.text, kind, options)
        seed = models.settings.seed_for(account.text)
        for item in composer.candidates(subject, composer.rivals(subject, options, seed), options, seed):
            yield _line(account, kind, sentence=item.draft.text)


def score_sheet(path: Path) -> dict[str, Any]:
    lines = read_jsonl(path, Line)
    if unread := [number for number, line in enumerate(lines, 1) if not line.reading]:
        raise ValueError(f'{path}, line {unread[0]}: give it a "reading" of specific, apt, inapt or hurtful')
    if not lines:
        raise ValueError(f"{path} is empty; write one with `harken eval sheet`")
    generated = [line for line in lines if line.sentence]
    sources = sorted({line.source for line in lines})
    return _counts(lines) | {
        "generated": _counts(generated) if generated else None,
        **_monotony([words(line.sentence) for line in generated]),
        "sources": {source: _counts([line for line in lines if line.source == source]) for source in sources},
    }


def _counts(lines: Sequence[Line]) -> dict[str, Any]:
    found = Counter(line.reading for line in lines)
    apt = binomtest(found["apt"] + found["specific"], len(lines))
    return {
        "n": len(lines),
        "apt": round(apt.statistic, 3),
        "apt_interval": [round(end, 3) for end in apt.proportion_ci()],
        "specific": round(found["specific"] / len(lines), 3),
        "hurtful": found["hurtful"],
    }


def _monotony(sentences: Sequence[list[str]]) -> dict[str, Any]:
    feelings = FEELING_WORDS.union(*(found for name, found in LISTENER_WORDS.items() if name not in ("any", "probe")))
    counts = {
        "commonest_opening": Counter(sentence[0] for sentence in sentences),
        "commonest_feeling_word": Counter(word for item in sentences for word in set(item) & feelings - STOP_WORDS),
    }
    return {
        name: {word: round(count / len(sentences), 3) for word, count in found.most_common(1)}
        for name, found in counts.items()
    }
