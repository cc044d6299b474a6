"""What the heads can find in a turn."""

from dataclasses import dataclass
from typing import Literal, get_args

Request = Literal[
    "explain", "repeat", "slower", "wait", "pass", "stop", "withdraw", "privacy", "time", "identity", "correction",
    "already_said",
]  # fmt: skip
Gravity = Literal["light", "serious", "grave"]
REQUESTS: tuple[Request, ...] = get_args(Request)
GRAVITIES: tuple[Gravity, ...] = get_args(Gravity)


@dataclass(frozen=True)
class Meaning:
    request: Request | None = None
    also_answers: bool = True  # False for a turn that is a request and no more.
    says_yes: bool | None = None  # It means something only after a yes-or-no question.


@dataclass(frozen=True)
class News:
    gravity: Gravity = "serious"
    tells_of_death: bool = False
    is_mixed: bool = False  # If it is good, a loss or a hardship comes with it.
    is_delicate: bool = False  # It may be grave, though it probably is not.
