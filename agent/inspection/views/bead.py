"""Where a straight weld runs through a frame, and how much of it is in sight."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from agent.inspection.views.thumbnail import blur, thumbnail
from agent.values.scenes import Pose
from detector.arrays import Pixels

_SKETCH_PX = 160
_LEAST_COHERENCE = 0.5
_EDGES = 0.1, 0.9  # shares of the slope across the weld that lie before its two toes


class Bead(NamedTuple):
    """Its places are on axes along and across it, which `Pose.along` leads to."""

    direction_deg: float
    across_px: float
    width_px: float
    start_px: float
    end_px: float


def find_bead(
    pixels: Pixels, direction_deg: float | None, area: BaseGeometry | None
) -> Bead | None:
    """Find the weld's middle line inside an area. None if no direction is stated or stands out."""
    small, step = thumbnail(pixels, _SKETCH_PX)
    smooth, margin = blur(cv2.medianBlur(small, 3), 1), 2 + min(small.shape) // 25
    inner = np.s_[margin:-margin, margin:-margin]  # the border is often a mask
    dx, dy = (
        cv2.Sobel(smooth, -1, *order)[inner].ravel().astype(float) for order in ((1, 0), (0, 1))
    )
    if direction_deg is None:
        twice = complex(dy @ dy - dx @ dx, 2 * dx @ dy)
        if abs(twice) <= _LEAST_COHERENCE * (dx @ dx + dy @ dy):
            return None
        direction_deg = math.degrees(math.atan2(twice.imag, twice.real) / 2)
    axes = Pose.along(direction_deg)
    (sin, cos, _), (rows, columns) = axes.matrix[1], np.indices(smooth.shape)[:, *inner] + 0.5
    across = (sin * columns + cos * rows).ravel()
    lines, first = (across - across.min()).astype(np.intp), across.min()
    # Summed along each line before squaring, so that noise and flaws cancel and the toes remain.
    slopes = np.bincount(lines, sin * dx + cos * dy) ** 2 / np.bincount(lines).clip(len(small) / 4)
    near, far = (
        first + slopes.cumsum().searchsorted(np.multiply(_EDGES, slopes.sum())) + 0.5
    ) * step
    reach = math.hypot(*pixels.shape)
    line = axes.inverse.apply(np.array([[-reach, (near + far) / 2], [reach, (near + far) / 2]]))
    area = area or shapely.box(0, 0, *pixels.shape[::-1])
    pieces = shapely.get_parts(shapely.LineString(line).intersection(area))
    if not len(pieces) or not (longest := pieces[shapely.length(pieces).argmax()]).length:
        return None
    ends = axes.apply(shapely.get_coordinates(longest))[:, 0]
    return Bead(direction_deg, (near + far) / 2, far - near, float(ends.min()), float(ends.max()))
