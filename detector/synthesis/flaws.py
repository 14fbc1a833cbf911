"""The shapes of flaws. Each is a lens along a spine, which its kind bends, roughens or riddles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from detector.arrays import BoolArray, FloatArray, Shape
from detector.labels import Flaw
from detector.outlines import Outline, trace
from detector.synthesis.fields import axes, blur, centres, log_uniform, texture, wave
from detector.synthesis.kinds import Kind

_PIECE_REACH_PX = 20
_THINNEST_PX = 1.5  # half width; a crack's outline is no thinner, so that it stays in one piece


class Site(NamedTuple):
    """Room for a flaw."""

    centre_xy: tuple[float, float]
    angle: float
    half_width_px: float = math.inf


class Sites(Protocol):
    """Where in a part flaws arise."""

    def pick(self, rng: Generator, kind: Kind) -> Site: ...


@dataclass(frozen=True)
class Imprint:
    """A flaw's depth, from 0 to 1, in a window of the image."""

    kind: Kind
    window: tuple[slice, slice]
    depth: FloatArray
    half_width_px: float
    lens: FloatArray
    """Above zero inside the flaw's true edge, which no unsharpness has moved."""
    along_px: FloatArray

    @property
    def inside(self) -> BoolArray:
        """The pixels of the window that belong to the flaw."""
        return self.lens > 0

    def label(self, clarity: float) -> Flaw:
        """Describe a compact flaw by its box, and a long one by a piece every four pixels."""
        corner = self.window[1].start, self.window[0].start
        outline = Outline.of_rings(trace(self.lens, 0, corner))
        rows, columns = np.nonzero(self.inside)
        along_px, reach_px = self.along_px[rows, columns], self.half_width_px * 1.5
        if self.kind.is_compact or np.ptp(along_px) <= 2 * max(_PIECE_REACH_PX, reach_px):
            ends = np.array([[outline.points_xy.min(axis=0), outline.points_xy.max(axis=0)]])
            return Flaw(self.kind.name, ends.reshape(1, 4), ends.mean(axis=1), outline, clarity)
        points = (np.stack([columns, rows], axis=1) + corner).astype(np.float32) + 0.5
        pieces, anchors = _chain(points, along_px, max(_PIECE_REACH_PX, reach_px))
        return Flaw(self.kind.name, pieces, anchors, outline, clarity)


def scatter(
    rng: Generator,
    kinds: Sequence[Kind],
    sites: Sites,
    shape: Shape,
    count: int,
    unsharpness_px: float,
) -> Iterator[Imprint]:
    """Try to place `count` flaws or clusters of them. None touches another."""
    taken, weights = np.zeros(shape, bool), np.array([kind.weight for kind in kinds])
    for choice in rng.choice(len(kinds), count, p=weights / weights.sum()):
        kind = kinds[choice]
        site = sites.pick(rng, kind)
        for number in range(rng.integers(2, 10) if rng.random() < kind.clusters else 1):
            x, y = site.centre_xy + rng.normal(0, min(25, site.half_width_px / 2), 2) * (number > 0)
            one = _shape(rng, kind, site._replace(centre_xy=(x, y)), shape, unsharpness_px)
            if one and not (taken[one.window] & (room := one.inside | (one.depth > 0.1))).any():
                taken[one.window] |= room
                yield one


def _shape(
    rng: Generator, kind: Kind, site: Site, shape: Shape, unsharpness_px: float
) -> Imprint | None:
    half_width = min(log_uniform(rng, *kind.half_width_px), site.half_width_px * 0.7)
    half_length = half_width * log_uniform(rng, *kind.elongation)
    angle, centre = site.angle + rng.normal(0, kind.swing), np.array(site.centre_xy)
    margin = min(2.5 * half_width, half_width + 30) + 3 * kind.wander_px + 10
    reach = np.abs([math.cos(angle), math.sin(angle)]) * half_length + margin
    corners = np.clip([centre - reach, centre + reach], 0, shape[::-1]).astype(int)
    (left, top), (right, bottom) = corners.tolist()
    if min(right - left, bottom - top) < 12:
        return None

    along, across = axes(centres(left, right), centres(top, bottom), site.centre_xy, angle)
    grain = max(5, half_width * rng.uniform(1.2, 4))
    if kind.wander_px:
        across -= rng.uniform(0.1, 1) * kind.wander_px * wave(rng, grain * 3, along)
    across -= kind.roughness * min(half_width, 8) * wave(rng, grain, along)
    across /= np.exp(kind.roughness * wave(rng, grain, along))
    ends = 1 - np.abs(along / half_length).clip(1e-3, 2) ** kind.bluntness
    if kind.lumps:
        lumps = texture(rng, max(3, half_width * rng.uniform(0.5, 1.1)), along.shape)
        ends += kind.lumps * rng.uniform(0.4, 1) * lumps.clip(-1.5, 1.5)
    lens = ends - np.square(across / half_width)
    if np.count_nonzero(lens > 0) < 2 * half_width * min(half_length, 3 * half_width + 12):
        return None  # too little of it lies in the image to tell what it is

    # A power of a half is the chord of a sphere; less is flatter, and more is more pointed.
    depth = lens.clip(0) ** rng.triangular(0.1, 0.5, 0.9 if half_width < 6 else 1.2)
    if not kind.is_compact and half_width > 3 and rng.random() < 0.45:  # a notch, often lopsided
        reach, root = np.sqrt(ends.clip(1e-6)), rng.uniform(-0.5, 0.5) * kind.across[1]
        side = across / (half_width * reach) - root
        depth = (1 - np.abs(side) / (1 - root * np.sign(side))).clip(0) * reach
    if not kind.is_compact:
        depth *= np.exp(0.6 * kind.roughness * wave(rng, grain * 2, along))
    if kind.ring:
        depth *= 1 - kind.ring * (lens.clip(0, 0.6) / 0.6) ** 2
    if kind.sponge:
        depth *= 1 - kind.sponge * rng.uniform(0.5, 1) * _matrix(rng, half_width, along.shape)
    spread = 0 if kind.sponge or kind.dense else half_width * 0.35 * rng.random() ** 2
    depth = blur(depth, math.hypot(unsharpness_px, spread))
    if half_width < _THINNEST_PX:
        lens = ends - np.square(across / _THINNEST_PX)
    window = np.s_[top:bottom, left:right]
    return Imprint(kind, window, depth / depth.max(), half_width, lens, along)


def _matrix(rng: Generator, half_width_px: float, shape: Shape) -> FloatArray:
    """Map the metal inside shrinkage, from 0 to 1: between filaments, or between small cavities."""
    field = texture(rng, max(4, half_width_px * rng.uniform(0.2, 0.7)), shape)
    if rng.random() < 0.5:
        return np.asarray(np.tanh(np.square(field / rng.uniform(0.3, 0.8))), np.float32)
    return np.asarray(0.5 + 0.5 * np.tanh(field * rng.uniform(1, 2)), np.float32)


def _chain(
    points_xy: FloatArray, along_px: FloatArray, reach_px: float
) -> tuple[FloatArray, FloatArray]:
    """Return the box and the middle of the stretch around every fourth pixel of the length."""
    slots = ((along_px - along_px.min()) // 4).astype(np.intp)
    order = np.argsort(slots, kind="stable")
    stations, starts, counts = np.unique(slots[order], return_index=True, return_counts=True)
    points_xy = points_xy[order]
    lows, highs, sums = (f.reduceat(points_xy, starts) for f in (np.minimum, np.maximum, np.add))
    steps = round(reach_px / 4)
    kept = np.arange(len(stations))[steps // 3 : len(stations) - steps // 3]
    kept = kept if len(kept) else np.arange(len(stations))
    near = (kept[:, None] + np.arange(-steps, steps + 1)).clip(0, len(stations) - 1)
    pieces = np.hstack([lows[near].min(axis=1) - 0.5, highs[near].max(axis=1) + 0.5])
    return pieces, (sums / counts[:, None])[kept].astype(np.float32)
