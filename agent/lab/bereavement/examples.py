"""Answers labelled by whether they tell of a death."""

from pathlib import Path

from pydantic import BaseModel, Field

from agent.lab.data.examples import DATA
from agent.settings.user_files import read_jsonl


class BereavementExample(BaseModel, frozen=True):
    text: str
    bereaved: bool = Field(alias="loss")


def read_bereavements(path: Path = DATA / "loss.jsonl") -> list[BereavementExample]:
    return read_jsonl(path, BereavementExample)
