"""A model's figures on a set of labelled frames."""

import dataclasses
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from detector.arrays import FloatArray, IntArray
from detector.evaluation.coco import precision_table
from detector.evaluation.matching import Comparison, Ranking
from detector.labels import Flaw

ANY_CLASS = "flaw"


@dataclass(frozen=True)
class ClassScores:
    """The figures of one class, or of all. Those that need a threshold use the review score."""

    flaws: int
    precision: float
    recall: float
    f1: float
    ap50: float
    ap50_95: float
    centre_hit_ap: float
    false_calls: float
    """Indications a frame whose centre lies in no free labelled box."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Classes with no labelled flaw have no row, and their indications are false calls of `all`."""

    frames: Sequence[Comparison]
    threshold: float
    classes: dict[str, ClassScores]
    all: ClassScores
    """Means over the classes, but for the last two figures, which take no notice of class."""
    curves: dict[str, FloatArray]
    """Precision at 101 recalls, at an IoU of 0.5."""

    @classmethod
    def of(cls, frames: Sequence[Comparison], threshold: float) -> Self:
        """Measure."""
        names = sorted({flaw.name for frame in frames for flaw in frame.flaws})
        tables = dict(zip(names, precision_table(frames, names), strict=True)) if names else {}
        rows = {
            name: _row([frame.of_class(name) for frame in frames], threshold, table)
            for name, table in tables.items()
        }
        means = {
            key: statistics.fmean([getattr(row, key) for row in rows.values()] or [0])
            for key in ("precision", "recall", "f1", "ap50", "ap50_95")
        }
        hits = Ranking.of(frames, by_centre=True)
        overall = ClassScores(
            hits.flaws,
            centre_hit_ap=hits.average_precision,
            false_calls=hits.false_calls(threshold),
            **means,
        )
        return cls(frames, threshold, rows, overall, {name: t[0] for name, t in tables.items()})

    def confusion(self) -> tuple[IntArray, list[str]]:
        """Count by labelled and reported class, matched by overlap. The last name is "nothing"."""
        pairs: list[tuple[str | None, str | None]] = []
        for frame in self.frames:
            called = Comparison(frame.found[frame.found.scores >= self.threshold], frame.flaws)
            taken = called.by_overlap().tolist()
            labels = [frame.flaws[n].name if n >= 0 else None for n in taken]
            pairs += zip(labels, called.found.names.tolist(), strict=True)
            pairs += [(flaw.name, None) for n, flaw in enumerate(frame.flaws) if n not in taken]
        names = sorted({name for pair in pairs for name in pair if name})
        counts, order = np.zeros((len(names) + 1,) * 2, np.intp), [*names, None]
        for labelled, reported in pairs:
            counts[order.index(labelled), order.index(reported)] += 1
        return counts, [*names, "nothing"]

    def as_json(self) -> dict[str, Any]:
        """Give every figure."""

        def plain(row: ClassScores) -> dict[str, float]:
            return {key: round(value, 6) for key, value in dataclasses.asdict(row).items()}

        classes = {name: plain(row) for name, row in self.classes.items()}
        setting = {"images": len(self.frames), "threshold": self.threshold}
        return setting | {"all": plain(self.all), "classes": classes}


def as_one_class(frame: Comparison) -> Comparison:
    """Forget the classes, for labels whose names are not the model's."""
    found = dataclasses.replace(frame.found, names=np.full(len(frame.found), ANY_CLASS))
    return Comparison(found, [Flaw.from_box(ANY_CLASS, flaw.xyxy) for flaw in frame.flaws])


def _row(frames: Sequence[Comparison], threshold: float, table: FloatArray) -> ClassScores:
    boxes, centres = (Ranking.of(frames, by_centre=choice) for choice in (False, True))
    precision, recall = boxes.precision(threshold), boxes.recall(threshold)
    return ClassScores(
        boxes.flaws,
        precision,
        recall,
        statistics.harmonic_mean([precision, recall]),
        float(table[0].mean()),
        float(table.mean()),
        centres.average_precision,
        centres.false_calls(threshold),
    )
