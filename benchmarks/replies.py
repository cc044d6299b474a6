"""Writes the replies to the empathetic cases, as the detector triggers them, for someone to read.

Give each line of the sheet a "reading" of apt, inapt or hurtful, then run this again with `--score SHEET`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agent import Harken
from agent.lab.data.examples import DATA
from dialogue.text.words import inflections, words

Row = dict[str, Any]


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def reply_to(harken: Harken, case: Row, source: str) -> Row:
    record = harken.respond(case["text"], case["question"])
    reply = record["reply"] or {}
    causes = {form for cause in case["causes"] for word in words(cause) for form in inflections(word)}
    generated = reply.get("source") == "generated"
    return {
        "cases": source,
        "question": case["question"],
        "text": case["text"],
        "action": record["action"],
        "reply": reply.get("text"),
        "rejected": reply.get("rejected"),
        "generated": generated,
        "names_cause": generated and bool(causes.intersection(words(reply["text"].partition(". ")[2]))),
    }


def score(rows: list[Row]) -> Row:
    given = [row for row in rows if row["action"] == "empathize"]
    figures: Row = {
        "answers": len(rows),
        "crisis": sum(row["action"] == "crisis" for row in rows),
        "replies": len(given),
    }
    figures |= {key: sum(row[key] for row in given) for key in ("generated", "names_cause")}
    if all("reading" in row for row in given):
        figures |= {reading: sum(row["reading"] == reading for row in given) for reading in ("apt", "hurtful")}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--score", action="store_true", help="count a sheet that has been read")
    parser.add_argument("--cases", nargs="+", default=["interview", "replies"], help="names in dialogue/data/cases")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if not arguments.score:
        harken = Harken(overrides=dict(setting.split("=", 1) for setting in arguments.set))
        cases = [(case, name) for name in arguments.cases for case in read(DATA / f"cases/{name}.jsonl")]
        with arguments.sheet.open("x", encoding="utf-8") as sheet:
            for case, name in tqdm([item for item in cases if item[0]["label"] != "none"], disable=None):
                print(json.dumps(reply_to(harken, case, name)), file=sheet, flush=True)
    rows = read(arguments.sheet)
    groups = {name: [row for row in rows if row["cases"] == name] for name in sorted({row["cases"] for row in rows})}
    print(json.dumps({name: score(group) for name, group in (groups | {"all": rows}).items()}))


if __name__ == "__main__":
    main()
