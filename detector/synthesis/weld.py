"""Sound welds: a plate with a cap and a root, and all the unevenness that is not a flaw."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Shape
from detector.synthesis.fields import axes, centres, log_uniform, texture, wave
from detector.synthesis.flaws import Site
from detector.synthesis.kinds import Kind


@dataclass(frozen=True)
class Seam:
    """Where a weld runs."""

    origin_xy: tuple[float, float]
    angle: float
    half_width_px: float
    length_px: float

    @classmethod
    def random(cls, rng: Generator, shape: Shape) -> Self:
        """Draw a seam that crosses the image, often along one of its axes."""
        x, y = rng.uniform(0.1, 0.9, 2) * shape[::-1]
        square = rng.integers(4) * math.pi / 2 + rng.normal(0, 0.03)
        angle = square if rng.random() < 0.4 else rng.uniform(0, 2 * math.pi)
        return cls((x, y), float(angle), log_uniform(rng, 20, 200), max(shape))

    def pick(self, rng: Generator, kind: Kind) -> Site:
        """Choose a place on the weld, where flaws of this kind arise."""
        along = rng.uniform(-0.5, 0.5) * self.length_px
        across = rng.choice([-1, 1]) * rng.uniform(*kind.across) * self.half_width_px
        (x, y), cos, sin = self.origin_xy, math.cos(self.angle), math.sin(self.angle)
        centre = x + along * cos - across * sin, y + along * sin + across * cos
        return Site(centre, self.angle, self.half_width_px)


def thickness(rng: Generator, seam: Seam, shape: Shape) -> FloatArray:
    """Map the metal of a weld beyond that of its plates, in heights of its cap."""
    along, across = axes(centres(0, shape[1]), centres(0, shape[0]), seam.origin_xy, seam.angle)
    width = seam.half_width_px
    across = across / width + rng.uniform(0, 0.05) * wave(rng, 4 * width, along)

    if rng.random() < 0.06:  # ground flush, or a plain band
        flat: FloatArray = 0.5 + 0.5 * np.tanh((1 - np.abs(across)) * width / rng.uniform(0.3, 4))
        return flat * int(rng.choice([1, 1, -1]))

    metal = _bead(rng, along, across, width)
    for _ in range(rng.choice(3, p=[0.3, 0.5, 0.2])):  # the root and further passes
        share = rng.uniform(0.3, 0.95)
        offset = rng.uniform(-1, 1) * (1.1 - share)
        metal += rng.uniform(0.1, 0.7) * _bead(rng, along, (across - offset) / share, width * share)
    if rng.random() < 0.6:  # a broad, shallow trough, where passes meet
        trough = (across - rng.normal(0, 0.12)) / max(rng.uniform(0.22, 0.6), 11 / width)
        depth = rng.uniform(0, 0.42) * (1 + 0.2 * wave(rng, width * rng.uniform(1.5, 5), along))
        metal *= 1 - depth * np.exp(-trough * trough)
    if rng.random() < 0.4:  # ripples, frozen in the shape of the pool
        pool = along + (across * across).clip(0, 2) * (width * rng.uniform(-1.2, 1.2))
        metal *= 1 + rng.uniform(0, 0.04) * wave(rng, width * rng.uniform(0.08, 0.4), pool)
    metal *= 1 + rng.uniform(0, 0.04) * texture(rng, max(14, width * rng.uniform(0.3, 1)), shape)
    if rng.random() < 0.3:  # plates of different thickness
        metal += rng.uniform(-0.4, 0.4) * np.tanh(across * rng.uniform(1, 3))
    if rng.random() < 0.12:  # misalignment, which leaves a sharp step at the root
        root = (across - rng.uniform(-0.3, 0.3)) * (width / rng.uniform(1.5, 6))
        metal += rng.uniform(-0.2, 0.2) * np.tanh(root) * np.exp(-across * across)
    if rng.random() < 0.06:  # the parts beside a fillet or a groove are thicker than the weld
        flank = (np.abs(across) - rng.uniform(0.9, 1.4)) * (width / log_uniform(rng, 1, 8))
        metal += rng.uniform(0.5, 1.5) * (1 + np.tanh(flank))
    metal += rng.uniform(0, 0.12) * texture(rng, rng.uniform(150, 500), shape)
    return metal


def _bead(rng: Generator, along_px: FloatArray, across: FloatArray, width_px: float) -> FloatArray:
    """Lay one pass, from a dome to a flat band, with toes at about +-1 in `across`."""
    toes = 1 + rng.uniform(0, 0.05) * wave(rng, width_px * rng.uniform(0.4, 2), along_px)
    dome = 1 - (np.abs(across) * toes).clip(1e-3, 2) ** log_uniform(rng, 1.8, 12)
    # A smooth maximum with zero rounds the toes.
    dome = (dome + np.sqrt(dome * dome + log_uniform(rng, 0.01, 0.4) ** 2)) / 2
    swell = 1 + rng.uniform(0, 0.1) * wave(rng, width_px * rng.uniform(1.5, 5), along_px)
    bead: FloatArray = dome * swell
    return bead
