"""From a source's frames to radiographs: corrected, averaged, filled in, and with voids bright."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent.values.frames import Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.arrays import BoolArray, Pixels
from detector.choices import Polarity
from detector.correction.bad_pixels import BadPixels
from detector.correction.calibration import Calibration
from detector.errors import InspectionError

_OPEN_SUMS = 8  # views whose frames may be interleaved
_BORDER = 2  # lines at each edge, in which a camera may write a counter or the time


@dataclass(frozen=True, eq=False)
class Radiograph:
    """A picture that is ready for the network."""

    id: FrameId
    pixels: Pixels
    received_at: float
    bad: BadPixels | None = None
    """The pixels that were filled in."""
    inverted: bool = False
    """Whether it came with voids dark."""
    backlog: bool = False
    stretched: bool = False
    """Its level says nothing of the dose."""


@dataclass(frozen=True)
class PartialAverage:
    """A frame went into an average that is not complete. Its part's time is running."""

    id: FrameId
    backlog: bool = False


@dataclass(eq=False)
class _Sum:
    next_index: int
    total: NDArray[np.uint32] | None = None
    missing: BoolArray | None = None
    backlog: bool = False
    spoilt: Reason | None = None

    def add(self, frame: Frame) -> None:
        if self.total is None:
            self.total = frame.pixels.astype(np.uint32)
        elif self.total.shape == frame.pixels.shape:
            self.total += frame.pixels
        else:
            self.spoilt = Reason(Cause.FRAME_SIZE, "the frames to be averaged differ in size")
            return
        self.backlog |= frame.backlog
        if frame.missing is not None:
            self.missing = frame.missing if self.missing is None else frame.missing | self.missing


class Conditioner:
    """Prepares the frames of one source, on that source's thread."""

    def __init__(
        self,
        polarity: Polarity,
        calibration: Calibration | None = None,
        *,
        can_freeze: bool = False,
    ) -> None:
        """With `can_freeze`, a frame that equals the one before shows that the feed is frozen."""
        self._polarity, self._calibration, self._can_freeze = polarity, calibration, can_freeze
        self._maps = calibration.maps if calibration else None
        self.average = calibration.technique.average if calibration else 1
        self._previous: Pixels | None = None
        self._sums: OrderedDict[tuple[str, str | None], _Sum] = OrderedDict()
        self._bad: tuple[BoolArray, BadPixels] | None = None

    @property
    def description(self) -> dict[str, Any]:
        """What a fingerprint holds of it."""
        calibration = self._calibration and self._calibration.description
        return {
            "polarity": self._polarity,
            "calibration": calibration,
            "frozen_gate": self._can_freeze,
        }

    def __call__(self, item: Frame | Gap) -> Radiograph | Gap | PartialAverage:
        """Take the source's next item."""
        if isinstance(item, Frame):
            item = self._correct(item)
        if self.average > 1 and item.id:
            if not isinstance(whole := self._average(item.id, item), Frame):
                return whole
            item = whole
        return self._finish(item) if isinstance(item, Frame) else item

    def _is_frozen(self, pixels: Pixels) -> bool:
        previous, self._previous = self._previous, pixels[_BORDER:-_BORDER, _BORDER:-_BORDER]
        if previous is None or not np.array_equal(previous[::97], sample := self._previous[::97]):
            return False
        # A frame of one level is better named by the gates that look at the picture.
        return bool(np.ptp(sample)) and np.array_equal(previous, self._previous)

    def _correct(self, frame: Frame) -> Frame | Gap:
        if self._can_freeze and self._is_frozen(frame.pixels):
            message = "the feed is frozen: this frame equals the one before; check the panel"
            return Gap(frame.id, Reason(Cause.FRAME_FROZEN, message))
        if not self._maps:
            return frame
        try:
            if frame.stretched:
                raise InspectionError("its values are not the panel's counts")
            counts = ~frame.pixels if frame.polarity is Polarity.VOIDS_DARK else frame.pixels
            return replace(frame, pixels=self._maps.correct(counts), polarity=None)
        except InspectionError as error:
            message = f"the frame does not fit the calibration: {error}"
            return Gap(frame.id, Reason(Cause.FRAME_SIZE, message))

    def _average(self, frame_id: FrameId, item: Frame | Gap) -> Frame | Gap | PartialAverage:
        """Give one frame or one gap for each run of indices that starts at a multiple."""
        number, place = divmod(frame_id.index, self.average)
        held = self._sums.pop(key := (frame_id.part_id, frame_id.view), None)
        if not held or not place:
            held = _Sum(number * self.average)
        in_turn, ends = held.next_index == frame_id.index, place == self.average - 1
        if isinstance(item, Gap):
            held.spoilt = held.spoilt or item.reason
        elif in_turn and (ends or not frame_id.last):
            held.add(item)
        else:
            message = f"the calibration averages {self.average} frames, but fewer came in a row"
            held.spoilt = held.spoilt or Reason(Cause.FRAME_LOST, message)
        merged, held.next_index = replace(frame_id, index=number), frame_id.index + 1
        if not (ends or frame_id.last):
            self._sums[key] = held
            if len(self._sums) > _OPEN_SUMS:
                self._sums.popitem(last=False)
            return PartialAverage(merged, held.backlog)
        if held.spoilt:
            return Gap(merged, held.spoilt)
        assert isinstance(item, Frame)
        assert held.total is not None
        mean = ((held.total + self.average // 2) // self.average).astype(item.pixels.dtype)
        return replace(item, id=merged, pixels=mean, missing=held.missing, backlog=held.backlog)

    def _finish(self, frame: Frame) -> Radiograph:
        pixels, bad = frame.pixels, self._bad_pixels(frame.missing)
        if bad:
            if self._maps:  # they are the correction's own, and a copy would double its time
                pixels.flags.writeable = True
            bad.mend(pixels := pixels if self._maps else pixels.copy())
        if inverted := (frame.polarity or self._polarity) is Polarity.VOIDS_DARK:
            pixels = ~pixels
        return Radiograph(
            frame.id, pixels, frame.received_at, bad, inverted, frame.backlog, frame.stretched
        )

    def _bad_pixels(self, missing: BoolArray | None) -> BadPixels | None:
        if missing is None:
            return self._maps.bad if self._maps else None
        if not (self._bad and np.array_equal(self._bad[0], missing)):
            self._bad = missing, BadPixels(missing | self._maps.bad.mask if self._maps else missing)
        return self._bad[1]
