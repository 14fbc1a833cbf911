"""Images with their known flaws, from the simulator or from a labelled folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from detector.arrays import FloatArray, Pixels, Shape
from detector.outlines import Outline


@dataclass(frozen=True, eq=False)
class Flaw:
    """A known flaw, as a chain of overlapping pieces. A compact flaw has one piece."""

    name: str
    pieces_xyxy: FloatArray
    anchors_xy: FloatArray
    """For each piece, the point from which the network should report it."""
    outline: Outline | None = None
    """Known only of a simulated flaw, as is the next."""
    clarity: float = 1.0
    """Its contrast over the noise, with a gain for its area."""
    teaches_box: bool = True
    """False for a simulated flaw whose box would not be drawn like the labels beside it."""

    @classmethod
    def from_box(cls, name: str, xyxy: FloatArray) -> "Flaw":
        """Make a flaw of one piece, anchored at its centre."""
        return cls(name, xyxy[None], (xyxy[None, :2] + xyxy[None, 2:]) / 2)

    @property
    def longer_side_px(self) -> float:
        """Of the box around all pieces."""
        return float((self.xyxy[2:] - self.xyxy[:2]).max())

    @cached_property
    def xyxy(self) -> FloatArray:
        """The box around all pieces."""
        return np.concatenate([self.pieces_xyxy[:, :2].min(0), self.pieces_xyxy[:, 2:].max(0)])


@dataclass(frozen=True, eq=False)
class Example:
    """A radiograph in which voids are bright, and every flaw in it."""

    pixels: Pixels
    flaws: list[Flaw]

    def mirrored(self, way: int) -> "Example":
        """Give one of the eight mirror images. The bits of `way` flip x, flip y and swap them."""
        flips, order = np.array([way & 1, way & 2], bool), -1 if way & 4 else 1
        size = np.array(self.pixels.shape[::-1], np.float32)

        def move(points: FloatArray) -> FloatArray:
            return np.where(flips, size - points, points)[..., ::order]

        flaws = [
            replace(
                flaw,
                pieces_xyxy=np.sort(move(flaw.pieces_xyxy.reshape(-1, 2, 2)), 1).reshape(-1, 4),
                anchors_xy=move(flaw.anchors_xy),
                outline=flaw.outline and Outline(move(flaw.outline.points_xy)),
            )
            for flaw in self.flaws
        ]
        pixels = np.flip(self.pixels, tuple(np.flatnonzero(flips[::-1]).tolist()))
        return Example(pixels.T if way & 4 else pixels, flaws)


class Examples(Protocol):
    """An endless supply of examples to train on."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def outlined(self) -> bool:
        """Whether every flaw is simulated, and so has an outline and, if it is long, pieces."""

    def draw(self, rng: np.random.Generator, shape: Shape) -> Example: ...
