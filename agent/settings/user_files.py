"""Reads the files that users write, and names their mistakes."""

import difflib
import json
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from agent.settings.toml_lines import Place, line_of
from perception.recordings.decoding import decode_text

Model = TypeVar("Model", bound=BaseModel)
MAX_TOML_BYTES = 1_000_000
MAX_JSONL_BYTES = 100_000_000
MAX_KEY_PARTS = 16  # The TOML parser's time grows with their square.
NEAR_MISS = 0.85
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.){{0,999}}+"|'[^'\n]{{0,999}}+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
)


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error.strerror}); check the path") from error
    if len(data) > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes // 1_000_000} MB; give a smaller file")
    return decode_text(data, str(path))


class Mistake(ValueError):
    """A wrong key or value, with its place in the data."""

    def __init__(self, source: str, place: Place, problem: str) -> None:
        super().__init__(f"{source}: {problem}")
        self.place, self.problem = place, problem

    def __reduce__(self) -> tuple[type[ValueError], tuple[str]]:
        return ValueError, (str(self),)  # As it may cross from a worker process.


@contextmanager
def naming_the_line(path: Path) -> Iterator[None]:
    """Adds to a `Mistake` its line in this TOML file."""
    try:
        yield
    except Mistake as mistake:
        line = line_of(read_text(path, MAX_TOML_BYTES), mistake.place)
        raise ValueError(f"{path}{f', line {line}' if line else ''}: {mistake.problem}") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_TOML_BYTES)
    if found := _LONG_KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"{path}, line {line}: a key has more than the limit of {MAX_KEY_PARTS} parts; shorten it")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if "“" in text or "”" in text:
            remedy = 'use straight quotes (") around text'
        elif ":\\" in text:
            remedy = "put a Windows path in single quotes"
        else:
            remedy = 'write lines like key = 1.5 or key = "text"'
        raise ValueError(f"{path} is not valid TOML: {error}; {remedy}") from error


def read_jsonl(path: Path, model: type[Model], max_bytes: int = MAX_JSONL_BYTES) -> list[Model]:
    rows = []
    for number, line in enumerate(read_text(path, max_bytes).split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"{path}, line {number} is not JSON; write one object a line") from error
            source = f"{path}, line {number}"
            rows.append(validate(model, _by_field(model, row, source) if isinstance(row, dict) else row, source))
    return rows


def _by_field(model: type[BaseModel], row: dict[str, Any], source: str) -> dict[str, Any]:
    """Keys in any letter case. Others are the user's own, unless one is nearly a field that is missing."""
    fields: dict[str, Any] = {}
    for key, value in row.items():
        name = key.strip().lower() if key.strip().lower() in model.model_fields else key
        if name in fields:
            raise ValueError(f"{source}: {name} is given twice; keep one")
        fields[name] = value
    missing = tuple(name for name in model.model_fields if name not in fields)
    for key in fields:
        if key not in model.model_fields and (meant := _nearly(key[:100], missing)):
            raise ValueError(f"{source}: unknown key {key:.100}; did you mean {meant}?")
    return fields


@lru_cache
def _nearly(key: str, names: tuple[str, ...]) -> str | None:
    return next(iter(difflib.get_close_matches(key.strip().lower(), names, 1, NEAR_MISS)), None)


def validate(model: type[Model], data: object, source: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        # A misspelt key is also a missing one, and the spelling is the better clue.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        place = [part for part in error["loc"] if isinstance(part, int) or part.isidentifier()] or list(error["loc"])
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
        if error["type"] == "extra_forbidden":
            known = _keys_beside(model, error["loc"])
            close = difflib.get_close_matches(str(error["loc"][-1]).lower(), known, 1)
            problem = f"unknown key {key}; " + (f"did you mean {close[0]}?" if close else f"use {', '.join(known)}")
        elif error["type"] == "missing":
            problem = f"{key} is missing; add it"
        else:
            message = error["msg"].removeprefix("Value error, ")
            problem = f"{key or 'it'} cannot be {error['input']!r:.60}: {message[0].lower()}{message[1:]}"
        raise Mistake(source, tuple(place), problem) from None


def _keys_beside(model: Any, location: tuple[int | str, ...]) -> list[str]:
    for part in location[:-1]:
        model = get_args(model)[0] if isinstance(part, int) else model.model_fields[part].annotation
        while get_origin(model) in (UnionType, Union, Annotated):  # An optional table, or list of them.
            model = get_args(model)[0]
    return list(model.model_fields)
