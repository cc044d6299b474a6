"""What de-identification misses in CORAAL's life interviews, as transcribed and in lower case. It needs $HARKEN_DATA.

No one has labelled their names. A word that the transcriber capitalised in mid-sentence stands for one.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.lab.data.people import read_accounts
from agent.models.loader import Models
from agent.records.deidentifying import FindNames, identifiers_in
from agent.records.key import Key
from agent.settings.schema import load_settings
from dialogue.text.lexicon import STOP_WORDS, word_set

WORD = re.compile(r"[^\W_]+")
# Capitalised, and no name of a person, place or organisation.
NO_NAMES = STOP_WORDS | word_set("""
    monday tuesday wednesday thursday friday saturday sunday saturdays sundays january february march april june july
    august september october november december christmas easter thanksgiving halloween god lord bible black blacks
    white colored african american americans caucasian hispanic mexican asian indian english french christian catholic
    baptist tv tvs mr mrs ms miss mister dr mom dad
""")


def measure(answers: list[tuple[str, str]], spell: Callable[[str], str], find_names: FindNames) -> dict[str, object]:
    """As an export does it: whatever is found in one answer is replaced in all."""
    with TemporaryDirectory() as folder:
        key = Key(Path(folder, "key.csv"))
    words: dict[tuple[bool, bool], list[str]] = defaultdict(list)  # By whether it is a name, and was replaced.
    written = [(person, spell(text)) for person, text in answers]
    for person, text in written:
        for span, kind in identifiers_in(text, find_names):
            key.add(person, span.of(text), kind)
    key.spread(written)
    placeholders = {person: key.placeholders_of(person) for person in dict(answers)}
    for (person, original), (_, text) in zip(answers, written, strict=True):
        replaced = [span for span, _ in placeholders[person].find(text)]
        for word in WORD.finditer(original):
            is_capital, before = word[0][0].isupper() and len(word[0]) > 1, original[: word.start()].rstrip(' "')
            if not (is_capital and (not before or before[-1] in ".?!-")):  # A sentence's first word could be either.
                is_name = is_capital and word[0].lower() not in NO_NAMES
                words[is_name, any(start <= word.start() < end for start, end in replaced)].append(word[0])
    missed, in_vain = words[True, False], words[False, True]
    return {
        "name_words": len(words[True, True]) + len(missed),
        "missed": len(missed),
        "other_words": len(words[False, False]) + len(in_vain),
        "replaced_in_vain": len(in_vain),
        "missed_words": " ".join(sorted(set(missed))),
        "words_replaced_in_vain": " ".join(sorted(set(in_vain))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["test"], choices=["train", "tune", "test"])
    arguments = parser.parse_args()
    answers = [(item.group, item.text) for item in read_accounts(None, "coraal") if item.part in arguments.parts]
    find_names = cache(Models(load_settings()).names.find)

    def lower_case(text: str) -> str:
        return re.sub(r"[^\w']", " ", text.lower())

    def report(name: str, spell: Callable[[str], str]) -> None:
        size = {"text": name, "people": len(dict(answers)), "answers": len(answers)}
        print(json.dumps(size | measure(answers, spell, find_names)), flush=True)

    report("as transcribed", str)
    report("lower case", lower_case)


if __name__ == "__main__":
    main()
