"""Labelled boxes that are longer than a training crop, turned into chains of pieces.

A crop shows neither the middle nor the ends of such a flaw, and the corners of a slanting one's
box hold sound metal. Each piece is a question that a crop can answer.
"""

from dataclasses import replace

import cv2
import numpy as np

from detector.arrays import FloatArray, Pixels
from detector.labels import Example, Flaw

_REACH = 0.3  # of a piece, as a share of the crop's side
_PITCH_PX = 12
_SLANTING = 0.4
_SMALL_PX = 48


def with_chains(example: Example, side: int) -> Example:
    """Replace each flaw that would not fit in a crop."""
    flaws = [
        _chain(example.pixels, flaw, _REACH * side) if flaw.longer_side_px > side else flaw
        for flaw in example.flaws
    ]
    return Example(example.pixels, flaws)


def as_if_labelled(flaw: Flaw, side: int) -> Flaw:
    """Describe a simulated flaw in a crop the way that a labelled one would be."""
    leaves_the_crop = flaw.xyxy.min() < 1 or flaw.xyxy.max() > side - 1
    if len(flaw.anchors_xy) > 1 and leaves_the_crop and flaw.longer_side_px > 2 * _REACH * side:
        return _linked(flaw, flaw.anchors_xy, _REACH * side)
    # People draw loosely around a small flaw, and each in their own way.
    return replace(Flaw.from_box(flaw.name, flaw.xyxy), teaches_box=flaw.longer_side_px > _SMALL_PX)


def _chain(pixels: Pixels, flaw: Flaw, reach_px: float) -> Flaw:
    """Anchor pieces along the box's diagonal if the picture slants so, or else all over it."""
    low, high = flaw.xyxy[:2], flaw.xyxy[2:]
    inset = np.minimum(reach_px / 2, (high - low) / 2)
    first, last = low + inset, high - inset
    counts = ((last - first) // _PITCH_PX + 1).astype(int)
    if abs(slant := _slant(pixels, flaw.xyxy)) > _SLANTING:
        anchors = np.linspace(first, last, 2 * counts.max())
        anchors[:, 1] = anchors[:: 1 if slant > 0 else -1, 1]
    else:
        grid = np.meshgrid(*map(np.linspace, first, last, counts))
        anchors = np.stack(grid, axis=-1).reshape(-1, 2)
    return _linked(flaw, anchors.astype(np.float32), reach_px)


def _linked(flaw: Flaw, anchors_xy: FloatArray, reach_px: float) -> Flaw:
    corners = np.hstack([anchors_xy - reach_px, anchors_xy + reach_px])
    return Flaw(
        flaw.name, corners.clip(np.tile(flaw.xyxy[:2], 2), np.tile(flaw.xyxy[2:], 2)), anchors_xy
    )


def _slant(pixels: Pixels, xyxy: FloatArray) -> float:
    """Give 1 if all lines in a box run like its falling diagonal, and -1 if like its rising one."""
    left, top, right, bottom = np.rint(xyxy).astype(int).tolist()
    patch = pixels[top : max(bottom, top + 1), left : max(right, left + 1)].astype(np.float32)
    dy, dx = np.gradient(cv2.resize(patch, (32, 32), interpolation=cv2.INTER_AREA))
    return float(-2 * (dx * dy).sum() / ((dx * dx + dy * dy).sum() + 1e-9))
