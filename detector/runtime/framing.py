"""How a frame is shown to a network: whole, in overlapping windows, or resized."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from detector.arrays import IntArray, Pixels, Shape
from detector.grouping import enclosing, groups_of, overlaps
from detector.indications import Indications
from detector.models.card import ALIGN, Card

_OVERLAP = 0.25
_SAME_FLAW_IOU = 0.4
_FOREIGN_PADDING = 114  # of 255; the grey that YOLO models from elsewhere are trained with


@dataclass(frozen=True)
class Framing:
    """The windows through which frames of one shape are seen."""

    card: Card
    frame_shape: Shape
    scaled_shape: Shape
    seen_shape: Shape
    """How much of the scaled frame each window holds."""
    window_shape: Shape
    origins_xy: tuple[tuple[int, int], ...]
    inset_xy: tuple[int, int] = (0, 0)
    """Where in its window that begins."""

    @classmethod
    def plan(cls, card: Card, zoom: float, shape: Shape) -> Self:
        """Lay windows over a frame that is enlarged by `zoom`, or resized as the card asks."""
        if card.fit == "resize" and card.window:
            zoom = min(card.window[0] / shape[0], card.window[1] / shape[1])
        scaled = max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))
        most = card.window or scaled
        height, width = seen = min(scaled[0], most[0]), min(scaled[1], most[1])
        lefts, tops = _starts(scaled[1], width), _starts(scaled[0], height)
        origins = tuple(itertools.product(lefts, tops))
        if card.architecture is None:
            inset = (most[1] - width) // 2, (most[0] - height) // 2
            return cls(card, shape, scaled, seen, most, origins, inset)
        window = height + -height % ALIGN, width + -width % ALIGN
        return cls(card, shape, scaled, seen, window, origins)

    def stage(self, frame: Pixels, windows: NDArray[Any]) -> None:
        """Copy a frame into its windows."""
        values: NDArray[Any] = frame
        foreign = self.card.architecture is None
        if foreign and frame.dtype != np.uint8:
            # Such a model knows only pictures that fill their range. Floats keep the fine steps.
            values = (frame - frame.min()) * np.float32(255 / max(1, int(np.ptp(frame))))
        if self.scaled_shape != self.frame_shape:
            values = self._resample(values)
        (height, width), (left, top) = self.seen_shape, self.inset_xy
        for (x, y), window in zip(self.origins_xy, windows, strict=True):
            seen = values[y : y + height, x : x + width]
            padded = self.window_shape != self.seen_shape
            if padded and self.card.padding == "flat":
                window[:] = _FOREIGN_PADDING if foreign else round(seen[::4, ::4].mean())
            window[top : top + height, left : left + width] = seen
            if padded and self.card.padding == "mirror":
                window[:height, width:] = seen[:, _mirrored(width, window.shape[1])]
                window[height:] = window[_mirrored(height, len(window))]
        if foreign:
            windows /= 255

    def _resample(self, values: NDArray[Any]) -> NDArray[Any]:
        size, zoom = self.scaled_shape[::-1], self.scaled_shape[0] / self.frame_shape[0]
        if self.card.fit == "resize":  # as such a model was trained
            return cv2.resize(values, size)
        if zoom <= 1:
            return cv2.resize(values, size, interpolation=cv2.INTER_AREA)
        # Interpolation leaves creases along a sharp edge, which would pass for a crack.
        return cv2.GaussianBlur(cv2.resize(values, size), (0, 0), 0.4 * zoom)

    def locate(self, window: int, xy: tuple[float, float]) -> tuple[float, float]:
        """Bring a point of one window into the frame's own pixels."""
        (left, top), zoom = self.origins_xy[window], self.scaled_shape[0] / self.frame_shape[0]
        return (xy[0] + left) / zoom, (xy[1] + top) / zoom

    def merge(self, found: Sequence[Indications]) -> Indications:
        """Bring the windows' indications into the frame's own pixels, highest score first."""
        if not any(map(len, found)):
            return Indications()
        pairs = self.inset_xy, self.seen_shape[::-1], *self.origins_xy
        inset, limit, *origins = np.array([xy * 2 for xy in pairs], np.float32)
        placed = [
            replace(one, xyxy=np.minimum(np.maximum(one.xyxy - inset, 0), limit) + origin)
            for one, origin in zip(found, origins, strict=True)
        ]
        whole = placed[0] if len(placed) == 1 else self._join_seams(placed)
        whole = whole[(-whole.scores).argsort(kind="stable")]
        if self.scaled_shape == self.frame_shape:
            return whole
        scale = np.divide(self.frame_shape[::-1] * 2, self.scaled_shape[::-1] * 2, dtype=np.float32)
        whole = replace(whole, xyxy=whole.xyxy * scale)
        if whole.traced is None:
            return whole
        return replace(
            whole, traced=np.fromiter((o.scaled(scale[:2]) for o in whole.traced), object)
        )

    def _join_seams(self, placed: list[Indications]) -> Indications:
        """Join boxes that agree on the ground which their windows share: doubles, and cut flaws."""
        starts = np.cumsum([0, *map(len, placed)])
        links = [np.empty((2, 0), np.intp)]
        origins, busy = np.array(self.origins_xy), np.flatnonzero(np.diff(starts))
        for a in busy:
            near = (np.abs(origins[busy] - origins[a]) < self.seen_shape[::-1]).all(axis=1)
            for b in busy[near & (busy > a)]:
                corners = origins[[a, b]]
                low, high = corners.max(axis=0), corners.min(axis=0) + self.seen_shape[::-1]
                shared = [placed[n].xyxy.clip(np.tile(low, 2), np.tile(high, 2)) for n in (a, b)]
                same = overlaps(*shared) > _SAME_FLAW_IOU
                pairs = np.array(np.nonzero(same & (placed[a].names[:, None] == placed[b].names)))
                links.append(pairs + starts[[a, b], None])
        every = Indications.join(placed)
        order = np.argsort(-every.scores, kind="stable")
        every = every[order]
        best, groups = groups_of(len(every), *np.argsort(order)[np.hstack(links)])
        return replace(every[best], xyxy=enclosing(every.xyxy, every.scores, best, groups))


def _mirrored(length: int, padded: int) -> IntArray:
    return np.pad(np.arange(length), (0, padded - length), "symmetric")[length:]


def _starts(length: int, window: int) -> list[int]:
    count = 1 + math.ceil((length - window) / (window * (1 - _OVERLAP)))
    return [round(n * (length - window) / max(1, count - 1)) for n in range(count)]
