"""One line of turns.jsonl. docs/log.md describes the fields."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from dialogue.policy.moves import Action
from dialogue.risk.levels import Danger, Level, Risk
from dialogue.understanding.meaning import Request

Label = Literal["negative", "positive", "none"]
Probability = Annotated[float, Field(ge=0, le=1)]


def _older_logs_lack_some(schema: dict[str, Any]) -> None:
    schema["required"] = [
        name
        for name in schema["required"]
        if name not in ("typed", "operator", "topic", "request", "probe", "item", "doubtful", "language")
    ]


class Modalities(BaseModel):
    text: bool
    audio: bool
    face: bool


class OpportunityRecord(BaseModel):
    label: Label
    probabilities: dict[Label, Probability]
    threshold: Probability


class RiskRecord(BaseModel):
    present: bool
    probability: Probability | None
    rule: str | None
    level: Level = Field(default_factory=lambda fields: "clear" if fields["present"] else "none")
    danger: Danger | None = None

    @classmethod
    def of(cls, risk: Risk) -> "RiskRecord":
        return cls(
            present=risk.level == "clear",
            probability=risk.probability,
            rule=risk.rule,
            level=risk.level,
            danger=risk.danger,
        )


class CauseRecord(BaseModel):
    word: str
    score: float


class Rejection(BaseModel):
    text: str
    reason: str


class Reply(BaseModel):
    text: str
    source: Literal["generated", "stock", "script", "operator"]
    heard: str | None = None
    rejected: list[Rejection] = []


class ProbeRecord(BaseModel):
    text: str | None
    source: Literal["generated", "fixed"] | None
    focus: str | None = None
    causes: list[CauseRecord] | None = None
    rejected: list[Rejection] = []


class ItemRecord(BaseModel):
    topic: str
    item: str
    option: str | None
    score: int | None
    interpreted: bool


class Reference(BaseModel):
    label: Label
    text: str


class OperatorRecord(BaseModel):
    choice: Label | None = None
    correction: Label | None = None

    @property
    def label(self) -> Label | None:
        return self.correction or self.choice


class TurnRecord(BaseModel):
    model_config = ConfigDict(
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        json_schema_extra=_older_logs_lack_some,
    )

    schema_version: Literal[1] = Field(default=1, alias="schema")
    interview: str | None
    turn: int
    instance: int
    start_s: float | None
    end_s: float | None
    topic: str | None = None
    question: str | None
    text: str
    typed: bool = False
    doubtful: list[str] = []
    language: str | None = None
    modalities: Modalities
    opportunity: OpportunityRecord | None
    risk: RiskRecord | None
    request: Request | None = None
    item: ItemRecord | None = None
    action: Action
    reason: str
    emotion: str | None = None
    focus: str | None = None
    causes: list[CauseRecord] | None = None
    distractors: list[str] | None = None
    reply: Reply | None = None
    probe: ProbeRecord | None = None
    reference: Reference | None = None
    operator: OperatorRecord | None = None
    timings_ms: dict[str, int] = {}

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
