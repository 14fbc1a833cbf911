"""What the network finds. An indication becomes a defect only when a rule says so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from detector.arrays import BoolArray, FloatArray, IntArray

SCORE_FLOOR = 0.05
"""Nothing is reported below this score, so no threshold may lie under it."""


class Indication(NamedTuple):
    """One row of `Indications`, in plain Python values."""

    name: str
    score: float
    xyxy: list[float]


@dataclass(frozen=True, eq=False)
class Indications:
    """Parallel arrays of class name, score and box, in the frame's own pixels."""

    names: NDArray[np.str_] = field(default_factory=lambda: np.empty(0, np.str_))
    scores: FloatArray = field(default_factory=lambda: np.empty(0, np.float32))
    xyxy: FloatArray = field(default_factory=lambda: np.empty((0, 4), np.float32))

    @classmethod
    def join(cls, several: Sequence[Self]) -> Self:
        """Put the indications of several views into one list."""
        if not several:
            return cls()
        return cls(
            np.concatenate([one.names for one in several]),
            np.concatenate([one.scores for one in several]),
            np.concatenate([one.xyxy for one in several]),
        )

    @property
    def sizes_px(self) -> FloatArray:
        """The longer side of each box."""
        sizes: FloatArray = (self.xyxy[:, 2:] - self.xyxy[:, :2]).max(axis=1)
        return sizes

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: BoolArray | IntArray) -> Self:
        return type(self)(self.names[which], self.scores[which], self.xyxy[which])

    def __iter__(self) -> Iterator[Indication]:
        return map(Indication, self.names.tolist(), self.scores.tolist(), self.xyxy.tolist())


@dataclass(frozen=True)
class Detection:
    """All that one pass of the network says about a frame."""

    indications: Indications
    reversed_score: float = 0.0
    """How strongly the frame shows a flaw of the opposite polarity, from 0 to 1."""
    cut_at: float = 0.0
    """A network whose list has a fixed length may have left out indications up to this score."""
