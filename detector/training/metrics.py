"""Centre-hit scoring, which suits loose boxes: an indication is right if its centre is in one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.arrays import BoolArray, FloatArray
from detector.indications import Indications
from detector.labels import Flaw


@dataclass(frozen=True)
class CentreHits:
    """Every indication of a set of frames, highest score first. All classes count as one."""

    scores: FloatArray
    hits: BoolArray
    flaws: int
    frames: int

    @classmethod
    def match(cls, frames: Iterable[tuple[Indications, Sequence[Flaw]]]) -> Self:
        """Give each flaw to the highest-scoring indication whose centre lies in its box."""
        scores, hits, counts = [], [], []
        for indications, flaws in frames:
            free = [flaw.xyxy for flaw in flaws]
            counts.append(len(free))
            for _, score, (x1, y1, x2, y2) in sorted(indications, key=lambda one: -one.score):
                x, y = (x1 + x2) / 2, (y1 + y2) / 2
                around = [n for n, b in enumerate(free) if b[0] <= x <= b[2] and b[1] <= y <= b[3]]
                scores.append(score)
                hits.append(bool(around))
                if around:
                    del free[around[0]]
        order = np.argsort(np.negative(scores), kind="stable")
        ranked = np.array(scores, np.float32)[order], np.array(hits, bool)[order]
        return cls(*ranked, flaws=sum(counts), frames=len(counts))

    def recall(self, score: float) -> float:
        """Return the share of the flaws that is found at this threshold."""
        return int(self.hits[self.scores >= score].sum()) / max(1, self.flaws)

    def false_calls(self, score: float) -> float:
        """Return the number of wrong indications a frame at this threshold."""
        return int((~self.hits[self.scores >= score]).sum()) / self.frames

    @property
    def average_precision(self) -> float:
        """The area under the envelope of precision against recall."""
        precision = self.hits.cumsum() / np.arange(1, len(self.hits) + 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(envelope[self.hits].sum()) / max(1, self.flaws)
