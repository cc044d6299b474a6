"""What an interview protocol holds."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=600, pattern=r"\w")]
Phrases = Annotated[tuple[Phrase, ...], Field(min_length=1)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Topic(_Part):
    phase: Literal["rapport", "deep", "cool_down"]
    question: Phrase
    follow_up: Phrase | None = None
    introduction: Phrase | None = None


class ByPolarity(_Part):
    negative: Phrases
    positive: Phrases


class LeadIns(ByPolarity):
    neutral: Phrases
    mixed: tuple[Phrase, ...] = ()


class Resource(_Part):
    name: Phrase
    contact: Phrase


class Crisis(_Part):
    script: Phrases
    still_here: Phrases
    resume: Phrase
    closing: Phrases
    resources: Annotated[tuple[Resource, ...], Field(min_length=1)]


class Protocol(_Part):
    version: Literal[1]
    name: Phrase
    opening: Phrases
    closing: Phrases
    acknowledgements: tuple[Phrase, ...]
    backchannels: tuple[Phrase, ...] = ()
    silence_prompts: Phrases
    say_again: Phrases
    lead_ins: LeadIns
    invitations: ByPolarity
    crisis: Crisis
    topics: Annotated[tuple[Topic, ...], Field(min_length=1, max_length=500)]
