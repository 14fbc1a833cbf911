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


class Examples(Protocol):
    """An endless supply of examples to train on."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def description(self) -> str:
        """Where the examples come from, for the model card."""

    def draw(self, rng: np.random.Generator, shape: Shape) -> Example: ...
