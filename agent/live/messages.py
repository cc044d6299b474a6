"""What the participant's page and the console may send."""

import secrets
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter

from agent.records.turn_record import Label
from dialogue.policy.parts import Phrase

MAX_TYPED_CHARACTERS = 2000
Secret = Annotated[str, Field(max_length=200)]
Link = Annotated[str, Field(max_length=4000)]  # A token, or the study's address with a platform's query.


class _Message(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)


class Hello(_Message):
    """Asks what to show. It holds no seat and spends no link."""

    type: Literal["hello"]
    link: Link | None = None
    resume: Secret | None = None


class Wait(_Message):
    """Asks for a place in the queue, and keeps it."""

    type: Literal["wait"]
    link: Link | None = None
    ticket: Secret


class Return(_Message):
    """Asks for the way back to the recruiting platform."""

    type: Literal["return"]
    link: Link


class Agreement(_Message):
    version: Phrase
    camera: bool = False
    recording: bool = False


class AudioProcessing(_Message):
    """As the browser reports its microphone. Anything else, such as the device's id, is dropped."""

    echoCancellation: bool | Secret | None = None
    noiseSuppression: bool | None = None
    autoGainControl: bool | None = None
    voiceIsolation: bool | None = None
    sampleRate: float | None = None
    channelCount: int | None = None
    latency: float | None = None


class Offer(_Message):
    """Begins an interview, or comes back to one. With no `sdp`, sound and picture go by the WebSocket."""

    type: Literal["offer"]
    sdp: str | None = None
    consent: Agreement | None = None
    link: Link | None = None
    resume: Secret | None = None
    ticket: Secret | None = None
    audio: AudioProcessing | None = None


class FallBack(_Message):
    """The page has given up on the WebRTC that it offered."""

    type: Literal["fall_back"]


class Withdrawal(_Message):
    type: Literal["withdraw"]
    code: Secret


class Enquiry(_Message):
    """Asks whether an interview that is over has been withdrawn elsewhere."""

    type: Literal["enquire"]
    code: Secret
    link: Link | None = None


class Leave(_Message):
    """Ends an interview from a page that has lost its call."""

    type: Literal["leave"]
    resume: Secret


class Button(_Message):
    type: Literal["pause", "resume", "skip", "repeat", "back", "typing", "continue", "done", "end"]


class Tap(_Message):
    """An option, by its index, of the item that the server last named."""

    type: Literal["tap"]
    item: Secret
    option: int


class Typed(_Message):
    """An answer that is sent again under the same `id` is taken once."""

    type: Literal["typed"]
    id: str = Field(default_factory=lambda: secrets.token_hex(16), pattern=r"^[0-9A-Za-z_-]{1,64}$")
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TYPED_CHARACTERS)]


class Login(_Message):
    type: Literal["login"]
    token: Secret


class Acknowledgement(_Message):
    type: Literal["acknowledge"]
    alert: int


class Order(_Message):
    type: Literal["pause", "resume", "go_on", "keep_hold", "end", "take_over", "hand_back"]
    interview: str


class Say(_Message):
    type: Literal["say"]
    interview: str
    text: Phrase


class Writing(_Message):
    """The wizard is typing a reply to this turn."""

    type: Literal["writing"]
    interview: str
    turn: int


class Labelling(_Message):
    type: Literal["choose", "correct"]
    interview: str
    turn: int
    label: Label
    text: Phrase | None = None


FromPage = Hello | Wait | Return | Offer | FallBack | Withdrawal | Enquiry | Leave | Button | Tap | Typed
FromConsole = Login | Acknowledgement | Order | Say | Writing | Labelling
PAGE_MESSAGES: TypeAdapter[FromPage] = TypeAdapter(Annotated[FromPage, Field(discriminator="type")])
CONSOLE_MESSAGES: TypeAdapter[FromConsole] = TypeAdapter(Annotated[FromConsole, Field(discriminator="type")])
