"""Frames in, detections out, on any engine, with several batches in flight."""

import functools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.arrays import FloatArray, Pixels, Shape
from detector.errors import InputError, InspectionError
from detector.images.limits import MAX_PIXELS
from detector.indications import SCORE_FLOOR, Detection
from detector.models import boxes, heatmap
from detector.models.card import Card
from detector.runtime.engines.engine import Engine, Output, batch_limit
from detector.runtime.engines.sparse_heatmap import SparseHeatmap
from detector.runtime.framing import Framing
from detector.runtime.tiling import Tiling
from detector.segmentation import segment

MAX_INDICATIONS = 10_000
_MOST_ENLARGED_PIXELS = 4 * MAX_PIXELS


class Detector:
    """Owns the engine's slots. Use it from one thread.

    A slot passes from `submit`, which fills it, to the engine, and is free again only when
    `collect` has read its output. Submit the next batch before collecting the last to overlap them.
    """

    def __init__(
        self,
        engine: Engine,
        card: Card,
        floor: float = SCORE_FLOOR,
        *,
        pixel_mm: float | None = None,
        outlines: bool = True,
    ) -> None:
        """Report indications from the score `floor` up, in frames whose pixels are `pixel_mm`."""
        self.engine, self.card, self._floor = engine, card, floor
        self.pixel_mm, self._zoom, self._outlines = pixel_mm, card.zoom(pixel_mm), outlines
        self._segments = outlines and card.layout != "outlined-heatmap"
        self._framing = functools.lru_cache(16)(functools.partial(Framing.plan, card, self._zoom))
        self._free = deque(range(engine.slots))
        self._in_flight: deque[tuple[int, Framing, list[Pixels]]] = deque()

    def batch_limit(self, shape: Shape) -> int:
        """Say how many frames of this shape one batch may hold."""
        each, pass_shape = self._passes(self._framing(shape))
        return max(1, batch_limit(pass_shape) // each)

    def depth(self, shape: Shape) -> int:
        """Say how many batches of this shape are worth having in flight."""
        return self.engine.depth(self._passes(self._framing(shape))[1])

    def resolves_px(self, shape: Shape) -> float:
        """Give the length of the smallest flaws that are found in a frame of this shape."""
        return self.card.smallest_px / min(1, max(self._framing(shape).scaled_shape) / max(shape))

    def submit(self, frames: Sequence[Pixels]) -> None:
        """Start on frames of one shape, with voids bright. They may change afterwards."""
        if not self._free:
            raise RuntimeError("all slots are in flight; collect a batch first")
        shape, slot = frames[0].shape, self._free[0]
        if any(frame.shape != shape for frame in frames):
            raise ValueError("the frames of a batch must have one shape")
        framing = self._framing(shape)
        if math.prod(framing.scaled_shape) > _MOST_ENLARGED_PIXELS:
            height, width = framing.scaled_shape
            raise InspectionError(
                f"at the model's scale it is {width}x{height}, over the limit of 16384x16384"
            )
        tiling, (each, pass_shape), kept = self._tiling(framing), self._passes(framing), []
        buffer = self.engine.buffer(slot, (self.batch_limit(shape) * each, *pass_shape))
        for number, frame in enumerate(frames):
            room = buffer[number * each : (number + 1) * each]
            if tiling:
                framing.stage(frame, whole := np.empty((1, *framing.window_shape), np.uint16))
                tiling.cut(whole[0], room)
            else:
                framing.stage(frame, room)
            kept.append(frame.copy() if self._segments else frame)
        self.engine.launch(slot, len(frames) * each)
        self._in_flight.append((self._free.popleft(), framing, kept))

    def collect(self) -> list[Detection | InspectionError]:
        """Wait for the oldest batch. A frame that failed gives its error and spoils no other."""
        return self._finish(*self._in_flight.popleft())

    def _finish(
        self, slot: int, framing: Framing, frames: list[Pixels]
    ) -> list[Detection | InspectionError]:
        results: list[Detection | InspectionError] = []
        try:
            outputs, each = self.engine.wait(slot), self._passes(framing)[0]
            for number, frame in enumerate(frames):
                try:
                    results.append(self._decode(outputs[number * each :][:each], framing, frame))
                except InspectionError as error:
                    results.append(error)
        finally:
            self._free.appendleft(slot)  # its memory is the likeliest to be in the cache
        return results

    def detect(self, frame: Pixels) -> Detection:
        """Inspect one frame in a free slot, whatever is in the others."""
        self.submit([frame])
        [result] = self._finish(*self._in_flight.pop())
        if isinstance(result, InspectionError):
            raise result
        return result

    def warm_up(self, shape: Shape) -> None:
        """Pay for compilation and first allocations in every slot, before any part waits."""
        try:
            self.detect(blank := np.zeros(shape, np.uint16))
            for _ in range(self.depth(shape)):
                self.submit([blank] * self.batch_limit(shape))
            for _ in range(self.depth(shape)):
                self.collect()
        except (InspectionError, RuntimeError, MemoryError) as error:
            size = f"{shape[1]}x{shape[0]}"
            raise InputError(f"{self.engine.name} fails on a {size} frame: {error}") from error

    def _tiling(self, framing: Framing) -> Tiling | None:
        return None if self.card.window else Tiling.plan(framing.window_shape, self.card.family)

    def _passes(self, framing: Framing) -> tuple[int, Shape]:
        """Say how often the network runs for one frame, and on what shape."""
        if tiling := self._tiling(framing):
            return len(tiling.corners_yx), tiling.tile_shape
        return len(framing.origins_xy), framing.window_shape

    def _map(self, output: Output) -> FloatArray:
        lowest = heatmap.lowest_logit(self.card, self._floor)
        spread = output.spread(lowest) if isinstance(output, SparseHeatmap) else None
        return _whole(output) if spread is None else spread

    def _decode(self, outputs: Sequence[Output], framing: Framing, frame: Pixels) -> Detection:
        card, floor, tiling = self.card, self._floor, self._tiling(framing)
        maps = [tiling.stitch(list(map(_whole, outputs)))] if tiling else map(self._map, outputs)
        if card.is_heatmap:
            shape, outlines = framing.seen_shape, self._outlines
            windows = [heatmap.decode(one, card, shape, floor, outlines=outlines) for one in maps]
        else:
            # The weak end of a flaw that a seam has cut still belongs to it.
            windows = [boxes.decode(one, card, min(floor, SCORE_FLOOR)) for one in maps]
        indications = framing.merge([window.indications for window in windows])
        indications = indications[indications.scores >= floor]
        if np.count_nonzero(indications.scores >= card.review_score) > MAX_INDICATIONS:
            raise InspectionError(f"more than {MAX_INDICATIONS} indications")
        if self._segments:
            traced = np.fromiter((segment(frame, xyxy) for xyxy in indications.xyxy), object)
            indications = replace(indications, traced=traced)
        plainest = max(range(len(windows)), key=lambda number: windows[number].reversed_score)
        return Detection(
            indications,
            windows[plainest].reversed_score,
            framing.locate(plainest, windows[plainest].reversed_xy),
            max(window.cut_at for window in windows),
        )


def _whole(output: Output) -> FloatArray:
    values = output.whole() if isinstance(output, SparseHeatmap) else output
    if not np.isfinite(values).all():
        raise InspectionError("the network's output is not finite")
    return values
