"""Finds the line of a key in a TOML file, which no parser reports."""

import tomllib
from bisect import bisect_left
from typing import Any

Place = tuple[str | int, ...]
MAX_STATEMENT_LINES = 100


def line_of(text: str, place: Place) -> int | None:
    """Where the statement that sets `place` begins, or else its nearest table. None if the file has neither."""
    lines = text.split("\n")

    def parsed(count: int) -> tuple[int, dict[str, Any]]:
        """The whole statements among the first `count` lines, and how many lines they fill."""
        for whole in range(count, max(0, count - MAX_STATEMENT_LINES), -1):
            try:
                return whole, tomllib.loads("\n".join([*lines[:whole], ""]))
            except tomllib.TOMLDecodeError:
                continue
        return 0, {}

    depth = _depth_reached(parsed(len(lines))[1], place)
    last = bisect_left(range(len(lines) + 1), depth, key=lambda count: _depth_reached(parsed(count)[1], place))
    return parsed(last - 1)[0] + 1 if depth else None


def _depth_reached(data: Any, place: Place) -> int:
    for depth, part in enumerate(place):
        if not isinstance(data, list if isinstance(part, int) else dict):
            return depth
        try:
            data = data[part]  # type: ignore[index]
        except LookupError:
            return depth
    return len(place)
