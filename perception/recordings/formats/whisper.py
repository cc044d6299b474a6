"""The JSON of Whisper, WhisperX, whisper.cpp and Hugging Face's pipeline."""

import json
from typing import Annotated

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from perception.recordings.cues import Cue, split_off_names
from perception.recordings.formats.text import read_text

Time = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]


class _Segment(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str
    speaker: str | None = None
    start: Time = Field(None, validation_alias=AliasChoices("start", AliasPath("timestamp", 0)))
    end: Time = Field(None, validation_alias=AliasChoices("end", AliasPath("timestamp", 1)))
    start_ms: Time = Field(None, validation_alias=AliasPath("offsets", "from"))
    end_ms: Time = Field(None, validation_alias=AliasPath("offsets", "to"))


def read_whisper(text: str, name: str, notes: list[str]) -> list[Cue]:
    try:
        found = json.loads(text)
        if isinstance(found, dict):
            found = found.get("segments") or found.get("transcription") or found.get("chunks") or [found]
        segments = TypeAdapter(Annotated[list[_Segment], Field(fail_fast=True)]).validate_python(found)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{name} is not valid JSON ({error}); save it again") from error
    except ValidationError as error:
        raise ValueError(f"{name} is not Whisper's JSON, whose segments have a start, an end and a text") from error
    if len(segments) == 1 and segments[0].model_fields_set == {"text"}:
        return read_text(segments[0].text, notes)
    return split_off_names(
        [
            Cue(
                segment.start if segment.start_ms is None else segment.start_ms / 1000,
                segment.end if segment.end_ms is None else segment.end_ms / 1000,
                segment.speaker,
                segment.text,
            )
            for segment in segments
        ]
    )
