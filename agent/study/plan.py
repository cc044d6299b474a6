"""study.json: one-time links, each with a condition from a block-randomised list."""

import json
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, field_validator

from agent.records.log import open_private, write_json
from agent.settings.user_files import MAX_JSONL_BYTES, read_text, validate
from dialogue.policy.conditions import CONDITIONS, Condition

FORMAT_VERSION = 1
PLAN_FILE = "study.json"
MAX_PARTICIPANTS = 20_000
Code = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Status = Literal["unused", "used", "withdrawn", "expired"]


class Link(BaseModel):
    participant: Annotated[str, Field(pattern=r"^P\d+$")]
    token: Annotated[str, Field(min_length=16)]
    condition: Condition


class Recruitment(BaseModel):
    """The study's one address. In a URL, `{id}` stands for the platform's id and `{code}` for the code."""

    token: Annotated[str, Field(min_length=16)]
    id_parameter: str
    cap: Annotated[int, Field(ge=0, le=MAX_PARTICIPANTS)]
    completion_code: Code = ""
    early_code: Code = ""
    return_url: str = ""
    early_url: str = ""

    @field_validator("id_parameter")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,100}", name):
            raise ValueError("give only the name that comes before = in the address, such as PROLIFIC_PID")
        return name

    @field_validator("return_url", "early_url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        if url and not re.fullmatch(r"https?://\S+", url, re.IGNORECASE):
            raise ValueError("it must begin with https:// or http://, and have no space")
        return url


class Plan(BaseModel):
    format: Literal[1] = 1
    conditions: list[Condition]
    block_size: int
    links: list[Link] = []
    lock: dict[str, Any] | None = None
    recruitment: Recruitment | None = None


class Study:
    """It reads its file for each question, so that links added beside a running server work at once."""

    def __init__(self, folder: Path) -> None:
        if not self.exists(folder):
            raise ValueError(f"{folder} holds no study; make one with `harken study create {folder}`")
        self.folder = folder

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / PLAN_FILE).exists()

    @classmethod
    def create(cls, folder: Path, participants: int, conditions: Sequence[str], block_size: int | None) -> "Study":
        if cls.exists(folder):
            raise ValueError(f"{folder} already holds a study; add links with `harken study extend`")
        if not conditions or not set(conditions) <= set(CONDITIONS) or len(set(conditions)) < len(conditions):
            raise ValueError(f"--conditions must name, once each, some of {', '.join(CONDITIONS)}")
        if block_size is None:
            block_size = 2 * len(conditions) if len(conditions) > 1 else 1
        if not 0 < block_size <= MAX_PARTICIPANTS or block_size % len(conditions):
            raise ValueError(f"--block-size must be a multiple of the number of conditions, {len(conditions)}")
        plan = _extended(Plan.model_validate({"conditions": conditions, "block_size": block_size}), participants)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_json(folder / PLAN_FILE, plan.model_dump())
        return cls(folder)

    @property
    def plan(self) -> Plan:
        path = self.folder / PLAN_FILE
        try:
            stored = json.loads(read_text(path, MAX_JSONL_BYTES))
        except json.JSONDecodeError as error:
            raise ValueError(f"{path} is damaged; restore it from a copy") from error
        if isinstance(stored, dict) and isinstance(stored.get("format"), int) and stored["format"] > FORMAT_VERSION:
            raise ValueError(f"{path} was written by a newer Harken; upgrade to use it")
        return validate(Plan, stored, str(path))

    def save(self, plan: Plan) -> None:
        write_json(self.folder / PLAN_FILE, plan.model_dump())

    def extend(self, participants: int) -> None:
        self.save(_extended(self.plan, participants))

    def find(self, token: str) -> Link | None:
        return next((link for link in self.plan.links if is_same_secret(token, link.token)), None)

    def status(self, participant: str) -> Status:
        try:
            status: Status = json.loads(self._receipt(participant).read_text(encoding="utf-8"))["status"]
        except FileNotFoundError:
            return "unused"
        except (ValueError, KeyError):
            return "used"  # Another server is claiming it just now.
        return status

    def spent(self) -> set[str]:
        return {receipt.stem for receipt in (self.folder / "links").glob("*.json")}

    def completed_before_deletion(self, participant: str) -> bool:
        try:
            return bool(json.loads(self._receipt(participant).read_bytes()).get("completed"))
        except (FileNotFoundError, ValueError):
            return False

    def claim(self, participant: str) -> bool:
        """True for only one caller, even among several servers that share the folder."""
        self._receipt(participant).parent.mkdir(mode=0o700, exist_ok=True)
        try:
            with open_private(self._receipt(participant), "x") as file:
                json.dump({"format": FORMAT_VERSION, "status": "used"}, file)
        except FileExistsError:
            return False
        return True

    def release(self, participant: str) -> None:
        self._receipt(participant).unlink(missing_ok=True)

    def mark(self, participant: str, status: Status, completed: bool) -> None:
        """It outlives the interview, so that the link stays spent, dropouts are counted and completers are paid."""
        self._receipt(participant).parent.mkdir(mode=0o700, exist_ok=True)
        write_json(self._receipt(participant), {"format": FORMAT_VERSION, "status": status, "completed": completed})

    def _receipt(self, participant: str) -> Path:
        return self.folder / "links" / f"{Path(participant).name}.json"


def is_same_secret(given: str, known: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), known.encode())


def _extended(plan: Plan, participants: int) -> Plan:
    """By whole blocks. The order comes from the system's randomness, so that no seed can foretell it."""
    if not 0 < participants <= MAX_PARTICIPANTS - len(plan.links):
        raise ValueError(f"--participants must be at least 1, and a study has at most {MAX_PARTICIPANTS:,}")
    links = list(plan.links)
    while len(links) < len(plan.links) + participants:
        block = plan.conditions * (plan.block_size // len(plan.conditions))
        secrets.SystemRandom().shuffle(block)
        for condition in block:
            links.append(Link(participant=f"P{len(links) + 1:03}", token=secrets.token_hex(16), condition=condition))
    return plan.model_copy(update={"links": links})
