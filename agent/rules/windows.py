"""The fullest place for a window that slides: along a weld, or over an area."""

import numpy as np

from detector.arrays import DoubleArray, IntArray

_SLACK = 1e-6  # so that rounding cannot decide whether a window's end touches an indication
_CHUNK = 128


def fullest_stretch(
    starts: DoubleArray, ends: DoubleArray, weights: DoubleArray, length: float
) -> tuple[float, float]:
    """Give the greatest sum of all that one window touches, and where that window begins."""
    totals = _touched(starts, ends, weights, ends, length)
    best = int(totals.argmax())
    return float(totals[best]), float(ends[best])


def longest_in_stretch(
    starts: DoubleArray, ends: DoubleArray, across: DoubleArray, lengths: DoubleArray, length: float
) -> tuple[float, float]:
    """Likewise for lengths, where an indication that the window cuts gives only what is inside.

    That piece is taken as the diagonal of its extents along and across the weld, up to the whole
    length. So it is never understated, and never shrinks when the indication grows.
    """
    enough = np.sqrt(np.maximum(lengths**2 - across**2, 0))
    # Between these places each share is convex, so the greatest sum lies on one of them.
    at_start, at_end = (
        np.concatenate([ends, ends - enough, starts]),
        [starts, starts + enough, ends],
    )
    places = np.sort(np.concatenate([at_start, np.concatenate(at_end) - length]))
    totals = _touched(starts, ends, lengths, places, length)
    entering = places.searchsorted([starts - length - _SLACK, ends - length])
    leaving = np.maximum(places.searchsorted([starts, ends + _SLACK]), entering[1])
    for first in range(0, len(starts), 8 * _CHUNK):
        some = slice(first, first + 8 * _CHUNK)
        which, place = _spread(*np.hstack([entering[:, some], leaving[:, some]]))
        which = first + which % len(starts[some])
        inside = np.minimum(ends[which], places[place] + length)
        inside -= np.maximum(starts[which], places[place])
        outside = np.maximum(lengths[which] - np.hypot(inside, across[which]), 0)
        totals -= np.bincount(place, outside, len(places))
    best = int(totals.argmax())
    return float(totals[best]), float(places[best])


def fullest_square(
    boxes: DoubleArray, weights: DoubleArray, side: float
) -> tuple[float, tuple[float, float]]:
    """Give the greatest sum of all whose boxes one square touches, and the square's corner."""
    lefts, best = np.sort(boxes[:, 2]), (0.0, (0.0, 0.0))
    for first in range(0, len(lefts), _CHUNK):
        xs = lefts[first : first + _CHUNK]
        near = (boxes[:, 2] >= xs[0]) & (boxes[:, 0] <= xs[-1] + side + _SLACK)
        (x1, y1, x2, y2), own = boxes[near].T, weights[near]
        ys = np.sort(y2)
        # Each box adds its weight to a rectangle of corners, which four marks and two sums give.
        left, right = xs.searchsorted([x1 - side - _SLACK, x2 + _SLACK]) * (len(ys) + 1)
        top, bottom = ys.searchsorted([y1 - side - _SLACK, y2 + _SLACK])
        marks = np.concatenate([left + top, right + bottom, left + bottom, right + top])
        size = (len(xs) + 1) * (len(ys) + 1)
        grid = np.bincount(marks, np.concatenate([own, own, -own, -own]), size)
        totals = grid.reshape(len(xs) + 1, -1)[:-1, :-1].cumsum(axis=0).cumsum(axis=1)
        column, row = divmod(int(totals.argmax()), len(ys))
        best = max(best, (float(totals[column, row]), (float(xs[column]), float(ys[row]))))
    return best


def touching(starts: DoubleArray, ends: DoubleArray, at: float, length: float) -> IntArray:
    """List what a window that begins `at` touches."""
    return np.flatnonzero((ends >= at - _SLACK) & (starts <= at + length + _SLACK))


def _touched(
    starts: DoubleArray, ends: DoubleArray, weights: DoubleArray, places: DoubleArray, length: float
) -> DoubleArray:
    def sum_before(edges: DoubleArray, limits: DoubleArray) -> DoubleArray:
        order = edges.argsort()
        sums = np.zeros(len(edges) + 1)
        weights[order].cumsum(out=sums[1:])
        return sums[edges[order].searchsorted(limits)]

    return sum_before(starts, places + (length + _SLACK)) - sum_before(ends, places - _SLACK)


def _spread(firsts: IntArray, afters: IntArray) -> tuple[IntArray, IntArray]:
    """Write ranges out: which range each item is from, and its value."""
    counts = afters - firsts
    which = np.arange(len(counts)).repeat(counts)
    return which, np.arange(len(which)) + (afters - counts.cumsum())[which]
