"""Frames in, detections out, on any engine, with two batches in flight."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.arrays import FloatArray, Pixels, Shape
from detector.choices import Polarity
from detector.errors import InspectionError
from detector.indications import Detection
from detector.models import heatmap
from detector.models.card import Card
from detector.runtime.engine import SLOTS, Engine, batch_limit


class Detector:
    """Owns the engine's slots. Use it from one thread.

    A slot passes from `submit`, which fills it, to the engine, and is free again only when
    `collect` has read its output. Submit the next batch before collecting the last to overlap them.
    """

    def __init__(self, engine: Engine, card: Card, polarity: Polarity) -> None:
        self.engine, self.card, self.polarity = engine, card, polarity
        self._free = deque(range(SLOTS))
        self._in_flight: deque[tuple[int, Shape]] = deque()

    @property
    def has_free_slot(self) -> bool:
        """Whether `submit` may be called."""
        return bool(self._free)

    def batch_limit(self, shape: Shape) -> int:
        """Say how many frames of this shape one batch may hold."""
        return batch_limit(_padded(shape))

    def submit(self, frames: Sequence[Pixels]) -> None:
        """Start on a batch of frames of one shape. They are copied, and may change afterwards."""
        if not self._free:
            raise RuntimeError("both slots are in flight; collect a batch first")
        shape, slot = frames[0].shape, self._free[0]
        if any(frame.shape != shape for frame in frames):
            raise ValueError("the frames of a batch must have one shape")
        buffer = self.engine.buffer(slot, _padded(shape))
        for frame, place in zip(frames, buffer[: len(frames)], strict=True):
            _stage(frame, place, self.polarity)
        self.engine.launch(slot, len(frames))
        self._in_flight.append((self._free.popleft(), shape))

    def collect(self) -> list[Detection | InspectionError]:
        """Wait for the oldest batch. A frame that failed gives its error and spoils no other."""
        slot, shape = self._in_flight.popleft()
        try:
            return [self._decode(output, shape) for output in self.engine.wait(slot)]
        finally:
            self._free.append(slot)

    def detect(self, frame: Pixels) -> Detection:
        """Inspect one frame, with nothing else in flight."""
        if self._in_flight:
            raise RuntimeError("a batch is in flight; collect it first")
        self.submit([frame])
        [result] = self.collect()
        if isinstance(result, InspectionError):
            raise result
        return result

    def warm_up(self, shape: Shape) -> None:
        """Pay for compilation and first allocations in every slot, before any part waits."""
        for _ in range(SLOTS):
            self.detect(np.zeros(shape, np.uint16))

    def _decode(self, output: FloatArray, shape: Shape) -> Detection | InspectionError:
        try:
            return heatmap.decode(output, self.card.classes, shape)
        except InspectionError as error:
            return error


def _padded(shape: Shape) -> Shape:
    height, width = shape
    return height + -height % heatmap.ALIGN, width + -width % heatmap.ALIGN


def _stage(frame: Pixels, place: NDArray[Any], polarity: Polarity) -> None:
    """Copy a frame with its voids bright, mirrored into the padding so that no edge is added."""
    height, width = frame.shape
    if polarity is Polarity.VOIDS_DARK:
        np.invert(frame, out=place[:height, :width])
    else:
        place[:height, :width] = frame
    place[:height, width:] = place[:height, width - 1 :: -1][:, : place.shape[1] - width]
    place[height:] = place[height - 1 :: -1][: len(place) - height]
