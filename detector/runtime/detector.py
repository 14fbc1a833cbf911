"""Frames in, detections out, on any engine, with two batches in flight."""

import functools
from collections import deque
from collections.abc import Sequence

import numpy as np

from detector.arrays import FloatArray, Pixels, Shape
from detector.choices import Polarity
from detector.errors import InputError, InspectionError
from detector.indications import SCORE_FLOOR, Detection
from detector.models import boxes, heatmap
from detector.models.card import Card
from detector.runtime.engine import SLOTS, Engine, batch_limit
from detector.runtime.framing import Framing

MAX_INDICATIONS = 10_000


class Detector:
    """Owns the engine's slots. Use it from one thread.

    A slot passes from `submit`, which fills it, to the engine, and is free again only when
    `collect` has read its output. Submit the next batch before collecting the last to overlap them.
    """

    def __init__(
        self,
        engine: Engine,
        card: Card,
        polarity: Polarity = Polarity.VOIDS_BRIGHT,
        floor: float = SCORE_FLOOR,
    ) -> None:
        """A lower `floor` serves average precision."""
        self.engine, self.card, self.polarity, self._floor = engine, card, polarity, floor
        self._framing = functools.lru_cache(16)(functools.partial(Framing.plan, card))
        self._free = deque(range(SLOTS))
        self._in_flight: deque[tuple[int, Framing, int]] = deque()

    @property
    def has_free_slot(self) -> bool:
        """Whether `submit` may be called."""
        return bool(self._free)

    def batch_limit(self, shape: Shape) -> int:
        """Say how many frames of this shape one batch may hold."""
        framing = self._framing(shape)
        return max(1, batch_limit(framing.window_shape) // len(framing.origins_xy))

    def submit(self, frames: Sequence[Pixels]) -> None:
        """Start on a batch of frames of one shape. They are copied, and may change afterwards."""
        if not self._free:
            raise RuntimeError("both slots are in flight; collect a batch first")
        shape, slot = frames[0].shape, self._free[0]
        if any(frame.shape != shape for frame in frames):
            raise ValueError("the frames of a batch must have one shape")
        framing = self._framing(shape)
        each = len(framing.origins_xy)
        buffer = self.engine.buffer(slot, (self.batch_limit(shape) * each, *framing.window_shape))
        for number, frame in enumerate(frames):
            upright = ~frame if self.polarity is Polarity.VOIDS_DARK else frame
            framing.stage(upright, buffer[number * each : (number + 1) * each])
        self.engine.launch(slot, len(frames) * each)
        self._in_flight.append((self._free.popleft(), framing, len(frames)))

    def collect(self) -> list[Detection | InspectionError]:
        """Wait for the oldest batch. A frame that failed gives its error and spoils no other."""
        slot, framing, count = self._in_flight.popleft()
        results: list[Detection | InspectionError] = []
        try:
            outputs, each = self.engine.wait(slot), len(framing.origins_xy)
            for number in range(count):
                try:
                    results.append(self._decode(outputs[number * each :][:each], framing))
                except InspectionError as error:
                    results.append(error)
        finally:
            self._free.append(slot)
        return results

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
        try:
            for _ in range(SLOTS):
                self.detect(np.zeros(shape, np.uint16))
        except (InspectionError, RuntimeError, MemoryError) as error:
            size = f"{shape[1]}x{shape[0]}"
            raise InputError(f"{self.engine.name} fails on a {size} frame: {error}") from error

    def _decode(self, outputs: Sequence[FloatArray], framing: Framing) -> Detection:
        if not all(np.isfinite(output).all() for output in outputs):
            raise InspectionError("the network's output is not finite")
        if self.card.layout.endswith("heatmap"):
            windows = [
                heatmap.decode(one, self.card, framing.seen_shape, self._floor) for one in outputs
            ]
        else:
            windows = [boxes.decode(one, self.card, self._floor) for one in outputs]
        indications = framing.merge([window.indications for window in windows])
        if np.count_nonzero(indications.scores >= SCORE_FLOOR) > MAX_INDICATIONS:
            raise InspectionError(f"more than {MAX_INDICATIONS} indications")
        return Detection(
            indications,
            max(window.reversed_score for window in windows),
            max(window.cut_at for window in windows),
        )
