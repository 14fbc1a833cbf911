"""Flawgate's own ZeroMQ message: a JSON header, then the raw pixels."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, ValidationError

from agent.line.sequence import SequenceCheck
from agent.values.frames import Duplicate, Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.errors import InspectionError
from detector.images.limits import MAX_PIXELS, check_size
from detector.schema import Schema, explain

MAX_HEADER_BYTES = 8192
MAX_PIXEL_BYTES = 2 * MAX_PIXELS

_CHECKED_BYTES = 16_384


class Header(Schema):
    """The first part of every message."""

    sequence: int = Field(ge=0, lt=2**63)
    part: str = Field(min_length=1, max_length=200)
    view: str | None = Field(None, min_length=1, max_length=200)
    shape: tuple[int, int] | None = None
    """Height, then width."""
    dtype: Literal["uint8", "uint16"] | None = None
    stream: str = Field("", max_length=200)
    """Changes whenever the sender starts counting afresh."""
    index: int | None = Field(None, ge=0, lt=2**31)
    """Its place, from 0, in a view of several frames."""
    last: bool = False
    """It ends such a view."""
    recipe: int | Annotated[str, Field(max_length=200)] | None = None
    encoder: float | None = Field(None, ge=-1e15, le=1e15)
    origin: str | None = None
    error: str | None = None
    """Sent in place of pixels, to say that this frame could not be taken."""

    @property
    def id(self) -> FrameId:
        """Which picture the message is."""
        index, last = self.index or 0, self.last or self.index is None
        place = self.origin, index, last, self.recipe, self.encoder
        return FrameId(self.part, self.view, self.sequence, *place)


class FlawgateFormat:
    """Reads one feed's messages, and reports each that is lost, repeated or unusable."""

    most_bytes = MAX_PIXEL_BYTES

    def __init__(self) -> None:
        self.sequence = SequenceCheck()

    def read(self, message: Sequence[memoryview], at: float) -> Iterator[Frame | Gap | Duplicate]:
        header, pixels = read_header(message), np.frombuffer(message[-1], np.uint8)
        # A sender that restarts may repeat its numbers, but hardly its pixels.
        checksum = zlib.crc32(pixels[:: len(pixels) // _CHECKED_BYTES | 1].tobytes())
        if isinstance(header, Gap):
            self.sequence.note_unnumbered()
            yield header
        elif self.sequence.is_repeat(header.stream, header.id, checksum):
            yield Duplicate(header.id)
        else:
            if gap := self.sequence.advance(header.stream, header.id, checksum):
                yield gap
            yield read_frame(header, message, at)


def read_header(message: Sequence[memoryview]) -> Header | Gap:
    """Parse a message's header, or say why the message belongs to no known part."""
    if message[0].nbytes > MAX_HEADER_BYTES:
        problem = f"it is over {MAX_HEADER_BYTES} bytes"
    else:
        try:
            return Header.model_validate_json(bytes(message[0]), strict=True)
        except ValidationError as error:
            problem = explain(error)
    return Gap(None, Reason(Cause.FRAME_MALFORMED, f"a message has a bad header: {problem}"))


def read_frame(header: Header, message: Sequence[memoryview], received_at: float) -> Frame | Gap:
    """Wrap a message's pixels without copying them, or say why they cannot be used."""

    def lost(cause: Cause, problem: str) -> Gap:
        return Gap(header.id, Reason(cause, f"frame {header.sequence}: {problem}"))

    if header.error is not None:
        return lost(Cause.FRAME_UNREADABLE, header.error)
    if header.shape is None or header.dtype is None or len(message) != 2:
        return lost(Cause.FRAME_MALFORMED, "it needs a shape, a dtype and one part with pixels")
    height, width = header.shape
    try:
        check_size(height, width)
    except InspectionError as error:
        return lost(Cause.FRAME_SIZE, str(error))
    dtype = np.dtype(header.dtype).newbyteorder("<")
    if (size := message[1].nbytes) != (expected := height * width * dtype.itemsize):
        problem = f"{width}x{height} {header.dtype} takes {expected} bytes, but {size} came"
        return lost(Cause.FRAME_MALFORMED, problem)
    pixels = np.frombuffer(message[1], dtype).reshape(height, width)
    return Frame(header.id, pixels, received_at)
