"""Outlines for a model that gives only boxes: what stands out from the picture inside each box."""

import math

import cv2
import numpy as np

from detector.arrays import FloatArray, Pixels
from detector.outlines import Outline

_EDGE, _LOWEST_EDGE = 0.3, 0.12  # shares of a flaw's contrast at which it is taken to end
_CLEAR, _BLUR_PX = 4, 4
_LONGEST = 128  # samples along a box; a larger one is shrunk


def segment(pixels: Pixels, xyxy: FloatArray) -> Outline:
    """Trace the flaw in a box, whether it is brighter or darker than its surroundings."""
    size = xyxy[2:] - xyxy[:2]
    step = max(1, math.ceil(size.max() / _LONGEST))
    margin = 4 * step + size.min() / 2
    grown = np.concatenate([xyxy[:2] - margin, xyxy[2:] + margin])
    left, top, right, bottom = grown.clip(0, pixels.shape[::-1] * 2).astype(int).tolist()
    rows, columns = (bottom - top) // step, (right - left) // step
    if min(rows, columns, *size) < 2:
        return Outline.of_box(xyxy)
    patch = pixels[top : top + rows * step, left : left + columns * step].astype(np.float32)
    patch = np.asarray(cv2.medianBlur(patch, 3), np.float32)  # a hot pixel is not the flaw's peak
    shrunk = cv2.resize(patch, (columns, rows), interpolation=cv2.INTER_AREA)
    level = _without_slope(cv2.GaussianBlur(shrunk, (0, 0), 0.8 + min(size.min() / 60, 0.5)))

    x1, y1, x2, y2 = ((xyxy - [left, top] * 2) / step + [-1, -1, 2, 2]).clip(0).astype(int).tolist()
    kernel = np.ones((int(size.min() / step) // 2 * 2 + 5,) * 2, np.uint8)
    reliefs = [relief(one, kernel)[y1:y2, x1:x2] for one in (level, -level)]
    # The dark bead of a weld is a relief too, so a void gets the benefit of the doubt.
    field = reliefs[0] if 2 * reliefs[0].max() > reliefs[1].max() else reliefs[1]
    if (peak := float(field.max())) <= 0:
        return Outline.of_box(xyxy)
    corner, noise = (
        (left + x1 * step, top + y1 * step),
        np.median(np.abs(np.diff(level[::2, ::2], 2))),
    )
    usual, low = (
        Outline.within(xyxy, field / edge, corner, step)
        for edge in (_EDGE * peak, np.clip(_CLEAR * noise, _LOWEST_EDGE * peak, _EDGE * peak))
    )
    # A tail that stands well clear of the noise belongs to the flaw, however deep its head is.
    return low if low.length_px > usual.length_px + _BLUR_PX * step else usual


def _without_slope(patch: np.ndarray) -> FloatArray:
    """Take off the plane through the patch's sides, on which a flaw would look lopsided."""
    ys, xs = (np.linspace(0, 1, side, dtype=np.float32) for side in patch.shape)
    down, right = np.mean(patch[-1] - patch[0]), np.mean(patch[:, -1] - patch[:, 0])
    level: FloatArray = patch - down * ys[:, None] - right * xs
    return level


def relief(patch: FloatArray, kernel: np.ndarray) -> FloatArray:
    """Keep what is brighter than its surroundings and narrower than the kernel."""
    above = np.asarray(cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, kernel), np.float32)
    # An opening follows the troughs of the noise, so the sound metal lies at the median.
    return above - np.median(above[::2, ::2])
