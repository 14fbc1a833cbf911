"""The outline of a flaw, and its measures. A box mis-sizes both pores and cracks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from detector.arrays import FloatArray

_LEVELS = (1.0, 0.6, 0.35)  # shares of the usual level, tried until the outline fits its box
_LOOSE_PX, _LOOSE_SHARE = 12, 0.2  # by how much a box may be longer than its flaw
_LEAST_SHARE = 0.45
_FINEST_PX, _FINE_SAMPLES = 1 / 6, 60_000  # a small flaw is traced more finely than a long one


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed polygon, in pixels."""

    points_xy: FloatArray

    @classmethod
    def of_box(cls, xyxy: FloatArray) -> Self:
        """Take the whole box, which no flaw inside it can exceed."""
        return cls(xyxy[[[0, 1], [2, 1], [2, 3], [0, 3]]].astype(np.float32))

    @classmethod
    def around(cls, several_xy: Sequence[FloatArray]) -> Self:
        """Stretch a band around several sets of points."""
        hull = cv2.convexHull(np.concatenate(several_xy, dtype=np.float32))
        return cls(np.asarray(hull, np.float32).reshape(-1, 2))

    @classmethod
    def of_rings(cls, rings: Sequence[FloatArray]) -> Self:
        """Join the fragments of one flaw by bridges that have no area."""
        whole, *others = rings
        for ring in others:
            gaps = np.square(whole[:, None] - ring).sum(axis=2)
            here, there = np.unravel_index(gaps.argmin(), gaps.shape)
            whole = np.vstack([whole[: here + 1], ring[there:], ring[: there + 1], whole[here:]])
        return cls(whole)

    @classmethod
    def within(
        cls, xyxy: FloatArray, field: FloatArray, corner_xy: Sequence[float], step_px: float
    ) -> Self:
        """Trace what stands above 1 in a field over a box. The arguments are as for `trace`.

        An outline that is too small could let a bad part pass, so failing a fit it is the box.
        """
        left, top, right, bottom = xyxy.tolist()
        longer = max(right - left, bottom - top)

        def is_own(ring: FloatArray) -> bool:
            """A neighbour that reaches into the field has its middle outside the box."""
            x, y = map(fmean, ring.T.tolist())
            return bool(left <= x <= right and top <= y <= bottom)

        least = max(min(longer - _LOOSE_PX, longer * (1 - _LOOSE_SHARE)), longer * _LEAST_SHARE)
        for level in _LEVELS:
            own = list(filter(is_own, trace(field, level, corner_xy, step_px)))
            if own and max(max(v) - min(v) for v in np.concatenate(own).T.tolist()) >= least:
                return cls.of_rings(own)
        return cls.of_box(xyxy)

    def measures(self) -> dict[str, float]:
        """Give each measure under its name."""
        names = "length_px", "width_px", "area_px2", "angle_deg"
        return {name: round(getattr(self, name), 2) for name in names}

    def corners(self) -> list[list[float]]:
        """List the points, to a tenth of a pixel."""
        points: list[list[float]] = self.points_xy.astype(float).round(1).tolist()
        return points

    def scaled(self, scale_xy: FloatArray) -> Self:
        """Stretch the coordinates."""
        return type(self)(self.points_xy * scale_xy)

    @cached_property
    def _hull(self) -> NDArray[np.complex64]:
        return cv2.convexHull(self.points_xy).view(np.complex64).ravel()

    @cached_property
    def length_px(self) -> float:
        """The greatest distance between two of its points."""
        return float(np.abs(self._hull[:, None] - self._hull).max())

    @cached_property
    def width_px(self) -> float:
        """The narrowest gap that it would pass through, which never shrinks as it grows."""
        if len(hull := self._hull) < 3:
            return 0
        sides = (hull - hull[np.arange(-1, len(hull) - 1)]).conj()
        depths = np.abs((sides[:, None] * (hull - hull[:, None])).imag).max(axis=1)
        return float((depths / np.abs(sides)).min())

    @cached_property
    def area_px2(self) -> float:
        """The area that it encloses."""
        return cv2.contourArea(self.points_xy)

    @cached_property
    def angle_deg(self) -> float:
        """The direction of its long axis, from 0 to 180, anticlockwise from the horizontal."""
        moments = cv2.moments(self.points_xy - self.points_xy[0])
        twice = math.atan2(-2 * moments["mu11"], moments["mu20"] - moments["mu02"])
        return math.degrees(twice / 2) % 180


def trace(
    field: FloatArray, level: float, corner_xy: Sequence[float], step_px: float = 1
) -> list[FloatArray]:
    """Find the rings around all that is above a level, to a fraction of a sample.

    The field's samples are squares of side `step_px`, and its top left corner is at `corner_xy`.
    """
    zoom = min(max(1, round(math.sqrt(_FINE_SAMPLES / field.size))), round(step_px / _FINEST_PX))
    fine = cv2.resize(field, None, fx=zoom, fy=zoom)
    rings, _ = cv2.findContours(
        (fine > level).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    corners = (cv2.approxPolyDP(ring, 0.8, closed=True)[:, 0] for ring in rings)
    return [
        ((points + 0.5) * (step_px / zoom) + corner_xy).astype(np.float32) for points in corners
    ]
