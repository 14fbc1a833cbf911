"""Making one indication of several parts of it: neighbouring cells, or overlapping windows."""

import numpy as np

from detector.arrays import FloatArray, IntArray

SHOULDER = 0.5
"""A part under this share of the best one's score is only its fringe."""


def groups_of(count: int, one: IntArray, other: IntArray) -> tuple[IntArray, IntArray]:
    """Follow the links between items. Return each group's first item, and each item's group."""
    first = np.arange(count)
    while np.count_nonzero((here := first[one]) != (there := first[other])):
        np.minimum.at(first, np.maximum(here, there), np.minimum(here, there))
        for _ in range(count.bit_length()):  # each round halves the way to a group's first
            first = first[first]
    leads = first == np.arange(count)
    return leads.nonzero()[0], (leads.cumsum() - 1)[first]


def enclosing(xyxy: FloatArray, scores: FloatArray, best: IntArray, groups: IntArray) -> FloatArray:
    """Put a box around each group, leaving out the fringe of its best item."""
    core = scores >= SHOULDER * scores[best][groups]
    boxes = xyxy[best]
    np.minimum.at(boxes[:, :2], groups[core], xyxy[core, :2])
    np.maximum.at(boxes[:, 2:], groups[core], xyxy[core, 2:])
    return boxes


def overlaps(these: FloatArray, those: FloatArray) -> FloatArray:
    """Return the intersection over union of each of these boxes with each of those."""
    return overlap(these[:, None], those[None])


def overlap(these: FloatArray, those: FloatArray) -> FloatArray:
    """Return the intersection over union of boxes, pair by pair."""
    # Side by side, since numpy is slow along an axis of two.
    left, top, right, bottom = (these[..., side] for side in range(4))
    x1, y1, x2, y2 = (those[..., side] for side in range(4))
    width = np.minimum(right, x2) - np.maximum(left, x1)
    height = np.minimum(bottom, y2) - np.maximum(top, y1)
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    one, other = (right - left) * (bottom - top), (x2 - x1) * (y2 - y1)
    ratios: FloatArray = shared / np.maximum(one + other - shared, 1e-9)
    return ratios
