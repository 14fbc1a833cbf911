"""What an engine must do. Who may touch which slot, and when, is the `Detector`'s business."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from detector.arrays import FloatArray, Shape
from detector.runtime.engines.sparse_heatmap import SparseHeatmap

Output = FloatArray | SparseHeatmap

Size = tuple[int, int, int]
"""Windows, height and width."""

_BATCH_PIXELS = 4 * 640 * 640
_BATCH_WINDOWS = 8


class Engine(Protocol):
    """Runs the network on batches of windows, handed over in numbered slots of host memory."""

    name: str
    precision: str
    hardware: str
    slots: int

    def depth(self, shape: Shape) -> int:
        """Say how many slots are worth filling at a time with windows of this shape."""

    def buffer(self, slot: int, size: Size) -> NDArray[Any]:
        """Return the slot's memory."""

    def launch(self, slot: int, count: int) -> None:
        """Start on the first `count` windows. The slot is the engine's until `wait` returns."""

    def wait(self, slot: int) -> Sequence[Output]:
        """Return the output for each window. It is valid until the slot is used again."""


class HostSlots:
    """The slots of an engine that reads them where they lie."""

    slots = 2

    def __init__(self, dtype: type[np.uint16 | np.float32]) -> None:
        self._dtype, self._buffers = dtype, [np.empty((0, 0, 0), dtype)] * self.slots

    def buffer(self, slot: int, size: Size) -> NDArray[Any]:
        if self._buffers[slot].shape != size:
            self._buffers[slot] = np.empty(size, self._dtype)
        return self._buffers[slot]


class BlockingEngine(HostSlots, ABC):
    """An engine that computes in the caller's thread, one window at a time."""

    def __init__(self) -> None:
        super().__init__(np.float32)
        self._counts = [0] * self.slots

    def depth(self, shape: Shape) -> int:
        return 1

    def launch(self, slot: int, count: int) -> None:
        self._counts[slot] = count

    def wait(self, slot: int) -> list[FloatArray]:
        return [self._run(one[None, None]) for one in self._buffers[slot][: self._counts[slot]]]

    @abstractmethod
    def _run(self, window: FloatArray) -> FloatArray:
        """Return the output for a batch of one, without the batch's axis."""


def batch_limit(shape: Shape) -> int:
    """Say how many windows are computed together. Large ones gain nothing from it, and go alone."""
    return max(1, min(_BATCH_WINDOWS, _BATCH_PIXELS // (shape[0] * shape[1])))
