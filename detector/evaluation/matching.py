"""Which indication found which flaw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from detector.arrays import BoolArray, FloatArray, IntArray
from detector.grouping import overlaps
from detector.indications import Indications
from detector.labels import Flaw

_LEAST_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Comparison:
    """One frame's indications, highest score first, beside its labelled flaws."""

    found: Indications
    flaws: Sequence[Flaw]

    @cached_property
    def flaw_xyxy(self) -> FloatArray:
        """The labelled boxes."""
        return np.array([flaw.xyxy for flaw in self.flaws], np.float32).reshape(-1, 4)

    def of_class(self, name: str) -> "Comparison":
        """Leave out every other class."""
        flaws = [flaw for flaw in self.flaws if flaw.name == name]
        return Comparison(self.found[self.found.names == name], flaws)

    def by_centre(self) -> IntArray:
        """Give each indication the free flaw whose box holds its centre, or -1."""
        centres = (self.found.xyxy[:, None, :2] + self.found.xyxy[:, None, 2:]) / 2
        inside = (centres >= self.flaw_xyxy[:, :2]) & (centres <= self.flaw_xyxy[:, 2:])
        return _greedy(inside.all(axis=2) * (1 + overlaps(self.found.xyxy, self.flaw_xyxy)))

    def by_overlap(self) -> IntArray:
        """Give each indication the free flaw that it overlaps most, by at least half, or -1."""
        ratios = overlaps(self.found.xyxy, self.flaw_xyxy)
        return _greedy(ratios * (ratios >= _LEAST_IOU))


def _greedy(merit: FloatArray) -> IntArray:
    taken = np.full(len(merit), -1)
    for row in np.flatnonzero(merit.any(axis=1)):
        if merit[row].any():
            taken[row] = merit[row].argmax()
            merit[:, taken[row]] = 0
    return taken


@dataclass(frozen=True)
class Ranking:
    """Every indication of many frames, highest score first, and whether it found a flaw."""

    scores: FloatArray
    hits: BoolArray
    flaws: int
    frames: int

    @classmethod
    def of(cls, frames: Sequence[Comparison], *, by_centre: bool) -> Self:
        """Match without regard to class. Centres suit loose boxes; otherwise overlap decides."""
        scores = np.concatenate([frame.found.scores for frame in frames])
        taken = np.concatenate([f.by_centre() if by_centre else f.by_overlap() for f in frames])
        order = np.argsort(-scores, kind="stable")
        return cls(scores[order], taken[order] >= 0, sum(len(f.flaws) for f in frames), len(frames))

    def counts(self, score: float) -> tuple[int, int]:
        """Count the right and the wrong indications from a threshold up."""
        hits = self.hits[self.scores >= score]
        return int(hits.sum()), int((~hits).sum())

    def recall(self, score: float) -> float:
        """Return the share of the flaws that is found at a threshold."""
        return self.counts(score)[0] / max(1, self.flaws)

    def precision(self, score: float) -> float:
        """Return the share of the indications that is right at a threshold."""
        return self.counts(score)[0] / max(1, sum(self.counts(score)))

    def false_calls(self, score: float) -> float:
        """Return the number of wrong indications a frame at a threshold."""
        return self.counts(score)[1] / self.frames

    @property
    def precisions(self) -> FloatArray:
        """The precision with each indication's score as the threshold."""
        return np.array(self.hits.cumsum() / np.arange(1, len(self.hits) + 1), np.float32)

    @property
    def average_precision(self) -> float:
        """The area under the envelope of precision against recall."""
        envelope = np.maximum.accumulate(self.precisions[::-1])[::-1]
        return float(envelope[self.hits].sum()) / max(1, self.flaws)
