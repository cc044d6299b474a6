"""What the commands that manage a study print."""

import csv
import json
import sys
from argparse import Namespace
from typing import Any

from agent.api import Harken


def create(harken: Harken, arguments: Namespace) -> None:
    harken.create_study(arguments.folder, arguments.participants, arguments.conditions, arguments.block_size)
    _count_links(harken, arguments)


def extend(harken: Harken, arguments: Namespace) -> None:
    harken.extend_study(arguments.folder, arguments.participants)
    _count_links(harken, arguments)


def links(harken: Harken, arguments: Namespace) -> None:
    rows = harken.study_links(arguments.folder, arguments.address)
    writer = csv.DictWriter(sys.stdout, ["participant", "link", "status"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


def open_to_all(harken: Harken, arguments: Namespace) -> None:
    names = ("id_parameter", "cap", "completion_code", "early_code", "return_url", "early_url")
    opened = harken.open_study(arguments.folder, arguments.address, **{key: getattr(arguments, key) for key in names})
    print(opened["address"], flush=True)
    adding = f"The platform must add ?{opened['id_parameter']}= and each person's id."
    print(f"{adding} {opened['begun']} of {opened['cap']} places are taken.", file=sys.stderr)


def lock(harken: Harken, arguments: Namespace) -> None:
    harken.lock_study(arguments.folder)
    print(
        "The study is locked to this version of Harken, this protocol, these settings and these models.",
        file=sys.stderr,
    )


def withdraw(harken: Harken, arguments: Namespace) -> int:
    return _report([harken.withdraw(arguments.folder, arguments.code)])


def expire(harken: Harken, arguments: Namespace) -> int:
    return _report(harken.expire(arguments.folder))


def correct(harken: Harken, arguments: Namespace) -> None:
    harken.correct(arguments.interview, arguments.turn, arguments.label, participant=arguments.participant)


def certificate(harken: Harken, arguments: Namespace) -> None:
    print(f"SHA-256 fingerprint: {harken.certificate(arguments.names, arguments.out)}")
    print(f"Use it with --set server.certificate={arguments.out}", file=sys.stderr)


def _count_links(harken: Harken, arguments: Namespace) -> None:
    count, folder = len(harken.study_links(arguments.folder)), arguments.folder
    print(f"The study has {count} links. `harken study links {folder}` prints them.", file=sys.stderr)


def _report(erasures: list[dict[str, Any]]) -> int:
    for erasure in erasures:
        print(json.dumps(erasure))
        for path in erasure["left"]:
            remedy = f"close it, or remove {erasure['interview']} from it, or delete it; then run this command again"
            print(f"harken: {path} could not be cleared; {remedy}", file=sys.stderr)
    return int(any(erasure["left"] for erasure in erasures))
