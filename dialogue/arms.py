"""The names of a study's conditions."""

from typing import Literal, get_args

Condition = Literal["none", "stock", "s0", "focused"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
