"""A detector's series of images, and which part each one shows."""

import json
import math
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dectris.compression
import numpy as np
from numpy.typing import NDArray

from agent.line.sequence import SequenceCheck
from agent.values.frames import Duplicate, Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.errors import InspectionError
from detector.images.limits import MAX_PIXELS, check_size

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Start:
    """The detector was armed."""

    series: int
    images: int | None
    appendix: Any = None


@dataclass(frozen=True)
class Image:
    """One exposure. Its pixels are decoded only when asked for."""

    series: int
    number: int
    appendix: Any
    decode: Callable[[], NDArray[Any]]


@dataclass(frozen=True)
class End:
    """The detector was disarmed."""

    series: int


type Record = Start | Image | End


class _Name(NamedTuple):
    part_id: str
    view: str | None
    frames: int | None


@dataclass
class _Series:
    start: Start
    stream: str = field(default_factory=lambda: uuid.uuid4().hex)
    next_number: int = 0
    named: _Name | None = None
    named_from: int = 0


class DectrisFormat:
    """Follows the series of one detector."""

    most_bytes = 4 * MAX_PIXELS

    def __init__(
        self, parse: Callable[[Sequence[memoryview]], Iterator[Record]], prefix: str, average: int
    ) -> None:
        """Where nothing names the part, each `average` images are one, named from `prefix`."""
        self._parse, self._prefix, self._average = parse, prefix, average
        self.sequence = SequenceCheck()
        self._series: _Series | None = None

    def read(self, message: Sequence[memoryview], at: float) -> Iterator[Frame | Gap | Duplicate]:
        try:
            records = list(self._parse(message))
        except Exception as error:  # noqa: BLE001 - a wrong message can fail in any way
            self.sequence.note_unnumbered()
            text = f"a message is not in the DECTRIS format that is set ({_told(error)})"
            yield Gap(None, Reason(Cause.FRAME_MALFORMED, text))
            return
        for record in records:
            if isinstance(record, Image):
                yield from self._take(record, at)
                continue
            yield from self._end()
            if isinstance(record, Start):
                self._series = _Series(record)
                self.sequence.begin(self._series.stream)

    def _end(self) -> Iterator[Gap]:
        series, self._series = self._series, None
        if series and series.next_number < (planned := series.start.images or 0):
            text = f"series {series.start.series} ended at {series.next_number} of {planned} images"
            named = _named(series.start.appendix)
            frame_id = named and FrameId(*named[:2], series.next_number, index=series.next_number)
            yield Gap(frame_id, Reason(Cause.FRAME_LOST, text))

    def _take(self, image: Image, at: float) -> Iterator[Frame | Gap | Duplicate]:
        if not self._series or self._series.start.series != image.series:
            yield from self._end()
            self._series = _Series(Start(image.series, None))
        series = self._series
        if self.sequence.is_repeat(series.stream, frame_id := self._frame_id(image, series)):
            yield Duplicate(frame_id)
            return
        series.next_number = image.number + 1
        if gap := self.sequence.advance(series.stream, frame_id):
            yield gap
        try:
            frame = _frame(frame_id, image.decode(), at)
        except Exception as error:  # noqa: BLE001 - as above
            text = f"image {image.number} of series {image.series}: {_told(error)}"
            yield Gap(frame_id, Reason(Cause.FRAME_MALFORMED, text))
        else:
            yield frame

    def _frame_id(self, image: Image, series: _Series) -> FrameId:
        """A detector repeats an appendix, so a name with no count stands for the series."""
        if not (named := _named(image.appendix) or _named(series.start.appendix)):
            group, index = divmod(image.number, self._average)
            part_id, last = f"{self._prefix}{image.series}-{group}", index + 1 == self._average
            return FrameId(part_id, None, image.number, index=index, last=last)
        if named != series.named and named.frames:
            series.named, series.named_from = named, image.number
        index = image.number - series.named_from if named.frames else image.number
        last = index + 1 == (named.frames or series.start.images)
        return FrameId(named.part_id, named.view, image.number, index=max(0, index), last=last)


def whole_number(value: Any) -> int:
    """Check a number from a message."""
    if not isinstance(value, int) or not 0 <= value < 2**63:
        raise ValueError("an id or a count is not a whole number")
    return value


def array_of(
    shape: Sequence[int], dtype: str, blob: bytes | memoryview, algorithm: str | None = None
) -> NDArray[Any]:
    """Unpack pixels, with their size checked before any memory is taken for them."""
    size = byte_count(shape, dtype)
    if algorithm:
        # Both framings begin with the size that they unpack to.
        if algorithm not in ("bslz4", "bszstd", "lz4") or int.from_bytes(blob[:8]) != size:
            raise InspectionError(f"its {algorithm} data does not unpack to its stated size")
        item = np.dtype(dtype).itemsize
        blob = dectris.compression.decompress(bytes(blob), algorithm, elem_size=item)
    return np.frombuffer(blob, dtype).reshape(shape)


def byte_count(shape: Sequence[int], dtype: str) -> int:
    """Give the size of an image that is within the limits."""
    check_size(shape[0], shape[1])
    if len(shape) != 2:
        raise InspectionError("it is not a flat image")
    return math.prod(shape) * np.dtype(dtype).itemsize


def _frame(frame_id: FrameId, values: NDArray[Any], at: float) -> Frame:
    """Mask the value that means "no data", and fit 32-bit counts into 16."""
    mask = values == np.iinfo(values.dtype).max
    missing, spare_bits = mask if mask.any() else None, 0
    if values.itemsize > 2:
        counts = np.where(mask, 0, values)
        # A few hot pixels may clip, since they must not cost all the others their low bits.
        top = int(np.percentile(counts[::8, ::8], 99.9))
        spare_bits = max(0, top.bit_length() - 16)
        values = (counts >> spare_bits).clip(max=65_535).astype(np.uint16)
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    return Frame(frame_id, native, at, missing, stretched=bool(spare_bits))


def _named(appendix: Any) -> _Name | None:
    """Find the part and the view in an appendix. Any other content is the user's own affair."""
    if isinstance(appendix, str | bytes):
        try:
            appendix = json.loads(appendix)
        except ValueError, RecursionError:
            return None
    if not isinstance(appendix, Mapping) or not isinstance(part := appendix.get("part"), str | int):
        return None
    view, frames = appendix.get("view"), appendix.get("frames")
    if not 0 < len(str(part)) <= _LONGEST_NAME:
        return None
    count = frames if isinstance(frames, int) and frames > 0 else None
    return _Name(str(part), None if view is None else str(view)[:_LONGEST_NAME], count)


def _told(error: Exception) -> str:
    return (f"{error} is missing" if isinstance(error, KeyError) else str(error))[:200]
