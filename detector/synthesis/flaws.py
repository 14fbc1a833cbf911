"""Voids in a weld. Each is a lens along a spine; its class sets the size, place and roughness."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from detector.arrays import BoolArray, FloatArray, Shape
from detector.labels import Flaw
from detector.synthesis.fields import axes, blur, centres, log_uniform, wave
from detector.synthesis.weld import Seam

_OUTLINE = 0.3  # share of the greatest depth at which a flaw is taken to end
_PIECE_REACH_PX = 20


@dataclass(frozen=True)
class _Kind:
    name: str
    share: float
    half_width_px: tuple[float, float]
    elongation: tuple[float, float]
    across: tuple[float, float]
    """Distance from the centre line, in half widths of the weld."""
    swing: float
    """Spread of its angle to the weld, in radians."""
    roughness: float
    wander_px: float
    bluntness: float = 2
    least_depth: float = 0
    """As a share of the weld's height."""


_KINDS = (
    _Kind("porosity", 0.42, (2.8, 10), (1, 1.9), (0, 0.9), 1.5, 0.06, 0),
    _Kind("porosity", 0.06, (10, 45), (1, 1.5), (0, 0.7), 1.5, 0.06, 0, 2, 0.15),
    _Kind("slag_inclusion", 0.13, (3.5, 20), (1.8, 4.5), (0, 0.8), 0.25, 0.25, 3),
    _Kind("crack", 0.11, (0.7, 2), (16, 70), (0, 0.8), 0.5, 0.3, 3),
    _Kind("lack_of_fusion", 0.14, (1.8, 16), (5, 30), (0.3, 0.95), 0.02, 0.2, 1.5, 3),
    _Kind("lack_of_penetration", 0.08, (1.5, 9), (12, 90), (0, 0.15), 0.005, 0.08, 0.3, 8),
    # Where the arc broke, a stretch of a whole pass is missing.
    _Kind("lack_of_penetration", 0.06, (16, 70), (1.5, 6), (0, 0.3), 0.1, 0.2, 5, 3, 0.5),
)
CLASSES = tuple(dict.fromkeys(kind.name for kind in _KINDS))


@dataclass(frozen=True)
class Void:
    """A flaw's depth, from 0 to 1, in a window of the image."""

    flaw: Flaw
    window: tuple[slice, slice]
    depth: FloatArray
    half_width_px: float
    half_length_px: float
    least_depth: float

    @property
    def outline(self) -> BoolArray:
        """The pixels of the window that belong to the flaw."""
        return self.depth > _OUTLINE


def scatter(rng: Generator, seam: Seam, shape: Shape, count: int) -> list[Void]:
    """Try to place `count` flaws, some of them clusters of pores. None touches another."""
    voids, taken = [], np.zeros(shape, bool)
    for choice in rng.choice(len(_KINDS), count, p=[kind.share for kind in _KINDS]):
        kind = _KINDS[choice]
        across = rng.choice([-1, 1]) * rng.uniform(*kind.across) * seam.half_width_px
        place = np.array(seam.point(rng.uniform(-0.5, 0.5) * max(shape), across))
        clustered = kind.name == "porosity" and rng.random() < 0.2
        for number in range(rng.integers(2, 10) if clustered else 1):
            x, y = place + rng.normal(0, min(30, seam.half_width_px / 2), 2) * (number > 0)
            void = _shape_void(rng, kind, (x, y), seam, shape)
            if void and not (taken[void.window] & (void.depth > 0.1)).any():
                taken[void.window] |= void.depth > 0.1
                voids.append(void)
    return voids


def _shape_void(
    rng: Generator, kind: _Kind, centre: tuple[float, float], seam: Seam, shape: Shape
) -> Void | None:
    half_width = min(log_uniform(rng, *kind.half_width_px), seam.half_width_px * 0.7)
    half_length = half_width * log_uniform(rng, *kind.elongation)
    angle = seam.angle + rng.normal(0, kind.swing)
    margin = 2.5 * half_width + 3 * kind.wander_px + 6
    reach = np.abs([math.cos(angle), math.sin(angle)]) * half_length + margin
    (left, top), (right, bottom) = np.clip([centre - reach, centre + reach], 0, shape[::-1]).astype(
        int
    )
    if min(right - left, bottom - top) < 4:
        return None

    along, across = axes(centres(left, right), centres(top, bottom), centre, angle)
    grain = max(5, half_width * rng.uniform(1.2, 4))
    across -= rng.uniform(0, kind.wander_px) * wave(rng, grain * 3, along)
    across -= kind.roughness * min(half_width, 8) * wave(rng, grain, along)
    across /= half_width * np.exp(kind.roughness * wave(rng, grain, along))
    lens = 1 - np.abs(along / half_length).clip(1e-3, 2) ** kind.bluntness - across * across
    depth = lens.clip(0) ** rng.uniform(0.5, 1.2)
    depth *= np.exp(0.6 * kind.roughness * wave(rng, grain * 2, along))
    if np.count_nonzero(depth) < 2 * half_width * min(half_length, 3 * half_width + 12):
        return None  # too little of it lies in the image to tell what it is
    depth = blur(depth, rng.uniform(0.5, 1.3) + half_width * rng.uniform(0, 0.3))
    depth /= depth.max()

    rows, columns = np.nonzero(depth > _OUTLINE)
    points = np.stack([columns + left, rows + top], axis=1).astype(np.float32) + 0.5
    reach_px = max(_PIECE_REACH_PX, 1.5 * half_width)
    flaw = _label(kind.name, points, along[rows, columns], reach_px)
    window = np.s_[top:bottom, left:right]
    return Void(flaw, window, depth, half_width, half_length, kind.least_depth)


def _label(name: str, points_xy: FloatArray, along_px: FloatArray, reach_px: float) -> Flaw:
    """Describe a compact flaw by its box, and a long one by a piece every four pixels."""

    def box(points: FloatArray) -> FloatArray:
        return np.concatenate([points.min(axis=0) - 0.5, points.max(axis=0) + 0.5])

    if name == "porosity" or np.ptp(along_px) <= 2 * reach_px:
        return Flaw.from_box(name, box(points_xy))
    order = np.argsort(along_px)
    points_xy, along_px = points_xy[order], along_px[order]
    stations = np.arange(along_px[0] + reach_px / 3, along_px[-1] - reach_px / 3, 4)
    bounds = np.searchsorted(along_px, stations[:, None] + [-reach_px, -2, 2, reach_px])
    bounds = bounds[bounds[:, 1] < bounds[:, 2]]
    pieces = np.array([box(points_xy[first:last]) for first, _, _, last in bounds])
    anchors = np.array([points_xy[first:last].mean(axis=0) for _, first, last, _ in bounds])
    return Flaw(name, pieces, anchors) if len(bounds) else Flaw.from_box(name, box(points_xy))
