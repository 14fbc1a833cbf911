"""What the network finds. An indication becomes a defect only when a rule says so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from detector.arrays import BoolArray, FloatArray, IntArray
from detector.outlines import Outline

SCORE_FLOOR = 0.05
"""Nothing is reported below this score, so no threshold may lie under it."""


class Indication(NamedTuple):
    """One row of `Indications`, in plain Python values."""

    name: str
    score: float
    xyxy: list[float]
    outline: Outline


@dataclass(frozen=True, eq=False)
class Indications:
    """Parallel arrays of class name, score, box and outline, in the frame's own pixels."""

    names: NDArray[np.str_] = field(default_factory=lambda: np.empty(0, np.str_))
    scores: FloatArray = field(default_factory=lambda: np.empty(0, np.float32))
    xyxy: FloatArray = field(default_factory=lambda: np.empty((0, 4), np.float32))
    traced: NDArray[np.object_] | None = None
    """The outlines, once they have been traced."""

    @classmethod
    def of_outlines(
        cls, names: Sequence[str], scores: Sequence[float], outlines: Sequence[Outline]
    ) -> Self:
        """Make each box fit its outline."""
        boxes = [[*one.points_xy.min(axis=0), *one.points_xy.max(axis=0)] for one in outlines]
        xyxy, traced = np.array(boxes, np.float32).reshape(-1, 4), np.fromiter(outlines, object)
        return cls(np.array(names, np.str_), np.array(scores, np.float32), xyxy, traced)

    @classmethod
    def join(cls, several: Sequence[Self]) -> Self:
        """Put the indications of several windows into one list."""
        if not several:
            return cls()
        any_traced = any(one.traced is not None for one in several)
        return cls(
            np.concatenate([one.names for one in several]),
            np.concatenate([one.scores for one in several]),
            np.concatenate([one.xyxy for one in several]),
            np.concatenate([one.outlines for one in several]) if any_traced else None,
        )

    @cached_property
    def outlines(self) -> NDArray[np.object_]:
        """An `Outline` for each. Until they are traced, the boxes stand in."""
        if self.traced is None:
            return np.fromiter(map(Outline.of_box, self.xyxy), object)
        return self.traced

    @property
    def lengths_px(self) -> FloatArray:
        """The length of each outline."""
        return np.array([outline.length_px for outline in self.outlines], np.float32)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: BoolArray | IntArray) -> Self:
        traced = None if self.traced is None else self.traced[which]
        return type(self)(self.names[which], self.scores[which], self.xyxy[which], traced)

    def __iter__(self) -> Iterator[Indication]:
        plain = self.names.tolist(), self.scores.tolist(), self.xyxy.tolist()
        return map(Indication, *plain, self.outlines)


@dataclass(frozen=True)
class Detection:
    """All that one pass of the network says about a frame."""

    indications: Indications
    reversed_score: float = 0.0
    """How strongly the frame shows a flaw of the opposite polarity, from 0 to 1."""
    reversed_xy: tuple[float, float] = (0, 0)
    """Where it shows that."""
    cut_at: float = 0.0
    """A network whose list has a fixed length may have left out indications up to this score."""

    @classmethod
    def merge(cls, several: Sequence[Self]) -> Self:
        """Join what several methods say of one frame. No indication and no doubt is lost."""
        if len(several) == 1:
            return several[0]
        found = Indications.join([one.indications for one in several])
        return replace(
            max(several, key=lambda one: one.reversed_score),
            indications=found[(-found.scores).argsort(kind="stable")],
            cut_at=max(one.cut_at for one in several),
        )
