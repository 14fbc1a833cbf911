"""A recording's topics. Each is JSON, but for the pixels that follow a frame's message."""

import json
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from agent.validation.comparison import RecordedVerdict
from agent.values.frames import FrameId, Pairing, Trigger
from agent.values.verdicts import Reason
from detector.choices import Polarity

SETUP, PIXELS = "setup", "/pixels"
PIECE_BYTES = 2**20
"""Pixels go in pieces, since copying a whole large frame would hold the interpreter's lock."""

_Side = Annotated[int, Field(ge=1, le=2**16)]


@dataclass(frozen=True)
class RecordedFrame:
    """A frame as its source gave it. Its pixels follow, and then any mask, a bit for each."""

    source: int
    pairing: Pairing | None
    address: FrameId
    shape: tuple[_Side, _Side]
    dtype: Literal["uint8", "uint16"]
    masked: bool
    polarity: Polarity | None
    stretched: bool
    crc32: int


@dataclass(frozen=True)
class RecordedGap:
    """A gap."""

    source: int
    pairing: Pairing | None
    address: FrameId | None
    reason: Reason


Message = RecordedFrame | RecordedGap | Trigger | RecordedVerdict

TOPICS: dict[type, str] = {
    RecordedFrame: "/frames",
    RecordedGap: "/gaps",
    Trigger: "/triggers",
    RecordedVerdict: "/verdicts",
}
ADAPTERS: dict[str, TypeAdapter[Any]] = {topic: TypeAdapter(kind) for kind, topic in TOPICS.items()}


def encode(message: Message) -> bytes:
    """Write JSON in ASCII, which keeps even a part id that is no valid text."""
    return json.dumps(asdict(message), default=float).encode()


def decode(topic: str, data: bytes) -> Message:
    """Read it again, or raise `ValueError`."""
    message: Message = ADAPTERS[topic].validate_python(json.loads(data))
    return message
