"""Making one indication of several parts of it: neighbouring cells, or overlapping windows."""

import numpy as np

from detector.arrays import FloatArray, IntArray

SHOULDER = 0.5
"""A part under this share of the best one's score is only its fringe."""


def groups_of(count: int, one: IntArray, other: IntArray) -> tuple[IntArray, IntArray]:
    """Follow the links between items. Return each group's first item, and each item's group."""
    first = np.arange(count)
    while (first[one] != first[other]).any():
        ends = first[one], first[other]
        np.minimum.at(first, np.maximum(*ends), np.minimum(*ends))
        while (first[first] != first).any():
            first = first[first]
    return np.unique(first, return_inverse=True)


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
    common = np.minimum(these[..., 2:], those[..., 2:]) - np.maximum(these[..., :2], those[..., :2])
    shared = common.clip(0).prod(axis=-1)
    one, other = ((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (these, those))
    ratios: FloatArray = shared / np.maximum(one + other - shared, 1e-9)
    return ratios
