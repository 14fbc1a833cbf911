"""Images with their known flaws, from the simulator or from a labelled folder."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from detector.arrays import FloatArray, Pixels, Shape


@dataclass(frozen=True, eq=False)
class Flaw:
    """A known flaw, as a chain of overlapping pieces. A compact flaw has one piece."""

    name: str
    pieces_xyxy: FloatArray
    anchors_xy: FloatArray
    """For each piece, the point from which the network should report it."""

    @classmethod
    def from_box(cls, name: str, xyxy: FloatArray) -> "Flaw":
        """Make a flaw of one piece, anchored at its centre."""
        return cls(name, xyxy[None], (xyxy[None, :2] + xyxy[None, 2:]) / 2)

    @property
    def xyxy(self) -> FloatArray:
        """The box around all pieces."""
        return np.concatenate([self.pieces_xyxy[:, :2].min(0), self.pieces_xyxy[:, 2:].max(0)])


@dataclass(frozen=True, eq=False)
class Example:
    """A radiograph in which voids are bright, and every flaw in it."""

    pixels: Pixels
    flaws: list[Flaw]

    def mirrored(self, axis: int) -> "Example":
        """Flip left to right for axis 0, top to bottom for 1, and about the diagonal for 2."""

        def move(points: FloatArray) -> FloatArray:
            if axis == 2:
                return points[..., ::-1]
            moved = points.copy()
            moved[..., axis] = self.pixels.shape[1 - axis] - moved[..., axis]
            return moved

        flaws = [
            Flaw(
                flaw.name,
                np.sort(move(flaw.pieces_xyxy.reshape(-1, 2, 2)), axis=1).reshape(-1, 4),
                move(flaw.anchors_xy),
            )
            for flaw in self.flaws
        ]
        return Example(self.pixels.T if axis == 2 else np.flip(self.pixels, 1 - axis), flaws)


class Examples(Protocol):
    """An endless supply of examples to train on."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def simulated(self) -> bool:
        """Simulated examples are slow to draw, give long flaws as chains, and mirror at edges."""

    def draw(self, rng: np.random.Generator, shape: Shape) -> Example: ...
