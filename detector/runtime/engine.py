"""What an engine must do. Who may touch which slot, and when, is the `Detector`'s business."""

from typing import Any, Protocol

from numpy.typing import NDArray

from detector.arrays import FloatArray, Shape

SLOTS = 2

_BATCH_PIXELS = 4 * 640 * 640
_BATCH_FRAMES = 8


class Engine(Protocol):
    """Runs the network on batches that are handed over in numbered slots of host memory."""

    name: str
    precision: str
    hardware: str

    def buffer(self, slot: int, shape: Shape) -> NDArray[Any]:
        """Return the slot's memory, with room for `batch_limit(shape)` frames of this shape."""

    def launch(self, slot: int, count: int) -> None:
        """Start on the first `count` frames. The slot is the engine's until `wait` returns."""

    def wait(self, slot: int) -> FloatArray:
        """Return the output for each frame. It is valid until the slot is used again."""


def batch_limit(shape: Shape) -> int:
    """Say how many frames share a batch. Large ones gain nothing from it, and go alone."""
    return max(1, min(_BATCH_FRAMES, _BATCH_PIXELS // (shape[0] * shape[1])))
