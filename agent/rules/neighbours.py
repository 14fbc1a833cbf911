"""Which indications lie close together: pairs, and groups."""

from collections.abc import Iterator

import numpy as np

from agent.rules.findings import Findings
from agent.rules.quantities import RELATIVE, Bound
from detector.arrays import DoubleArray, IntArray
from detector.grouping import groups_of

_CHUNK = 128
_SLACK_PX = 1e-3


def groups(findings: Findings, which: IntArray, gap: Bound) -> IntArray:
    """Number the groups. With "longest", a group reaches further as it takes in longer ones."""
    labels, sizes = np.arange(len(which)), findings.lengths[which]
    anchors = findings.anchors[which]

    def join(one: IntArray, other: IntArray) -> IntArray:
        return groups_of(len(which), labels[one], labels[other])[1][labels] if len(one) else labels

    while True:
        for one, other, limits in _close_boxes(findings, which, sizes, gap):
            sure = np.hypot(*(anchors[one] - anchors[other]).T) <= limits
            labels = join(one[sure], other[sure])
            if (open_ := labels[one] != labels[other]).any():
                one, other = one[open_], other[open_]
                close = findings.gaps(which[one], which[other]) <= limits[open_] + _SLACK_PX
                labels = join(one[close], other[close])
        if gap.unit != "longest":
            return labels
        np.maximum.at(longest := np.zeros(len(which)), labels, sizes)
        if (longest[labels] == sizes).all() or not labels.any():
            return labels
        sizes = longest[labels]


def crowded_pairs(
    findings: Findings, which: IntArray, spacing: Bound, reach: tuple[float, float]
) -> Iterator[tuple[IntArray, IntArray, DoubleArray, DoubleArray]]:
    """Give pairs with their gaps and limits. `reach` is a factor and pixels to widen the search."""
    for one, other, wide in _close_boxes(findings, which, findings.lengths[which], spacing, reach):
        pair = which[one], which[other]
        yield *pair, findings.gaps(*pair), (wide - reach[1]) / reach[0]


def _close_boxes(
    findings: Findings,
    which: IntArray,
    sizes: DoubleArray,
    gap: Bound,
    reach: tuple[float, float] = (1, 0),
) -> Iterator[tuple[IntArray, IntArray, DoubleArray]]:
    """Sweep along the weld, in chunks, for the pairs whose boxes are within their limit."""
    boxes = findings.boxes(along_weld=True)[which]
    order = boxes[:, 0].argsort()
    x1, y1, x2, y2 = boxes[order].T
    own = gap.px * sizes[order] if gap.unit in RELATIVE else np.full(len(which), gap.px)
    own, pick = own * reach[0] + reach[1], np.minimum if gap.unit == "smaller" else np.maximum
    for first in range(0, len(which) - 1, _CHUNK):
        rows = slice(first, first + _CHUNK)
        rest = np.flatnonzero(x1[first:] <= x2[rows].max() + pick(own[first:], own[rows].max()) + 1)
        rest += first
        limits = pick(own[rows, None], own[rest])
        dx = np.maximum(x1[rest] - x2[rows, None], 0)
        dy = np.maximum(np.maximum(y1[rest] - y2[rows, None], y1[rows, None] - y2[rest]), 0)
        row, column = np.nonzero(dx * dx + dy * dy <= np.square(limits + _SLACK_PX))
        later = rest[column] > row + first
        row, column = row[later], column[later]
        if len(row):
            yield order[row + first], order[rest[column]], limits[row, column]
