"""Flawnet's output, and how it is read.

Each 8x8 cell says whether it lies on a flaw, of what class, and gives a box. Cells are grouped, and
nothing is ever suppressed. In a `heatmap` each gives the whole flaw and joins its highest
neighbour, so each peak, or run of peaks with one box, is an indication.

In a `chained-heatmap`, which takes outlines to learn from, a cell on a long flaw gives only the
nearby piece and joins the neighbours whose boxes agree. That finds a flaw of any length, with no
centre to look for.
"""

import math

import numpy as np

from detector.arrays import FloatArray, IntArray, Shape
from detector.grouping import SHOULDER, enclosing, groups_of, overlap
from detector.indications import SCORE_FLOOR, Detection, Indications
from detector.models.card import Card

STRIDE = 8

FLAW = 0
"""Logit of "a flaw is here". It is one for all classes, so doubt between two lowers no score."""
REVERSED = 1
"""Logit of "a flaw would be here if the polarity were the other one"."""
OFFSET = slice(2, 4)
"""From the cell's centre to the box's, in cells."""
LOG_SIZE = slice(4, 6)
"""Logarithm of the box's width and height, in cells."""
CLASSES = slice(6, None)

_SLACK_PX = 3
_SAME_BOX_IOU = 0.5
_AROUND = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)])


def decode(output: FloatArray, card: Card, shape: Shape, floor: float) -> Detection:
    """Read one window's output. `shape` is the part of the window that the frame fills."""
    output = output[:, : math.ceil(shape[0] / STRIDE), : math.ceil(shape[1] / STRIDE)]
    reversed_score = float(_sigmoid(output[REVERSED].max()))
    # Weaker cells would bridge flaws in a chained map, so there the floor is fixed.
    chained = card.layout == "chained-heatmap"
    rows, columns = _ridge(output[FLAW], SCORE_FLOOR if chained else floor)
    if not len(rows):
        return Detection(Indications(), reversed_score)

    cells = output[:, rows, columns].T
    scores = _sigmoid(cells[:, FLAW])
    centres = (
        np.stack([columns, rows], axis=1, dtype=np.float32) + 0.5 + cells[:, OFFSET]
    ) * STRIDE
    halves = np.exp(cells[:, LOG_SIZE].clip(-3, 9)) * (STRIDE / 2)
    boxes = np.hstack([centres - halves, centres + halves])
    around = _neighbours(rows, columns)
    links = _agreeing(around, centres, halves) if chained else _same_peak(around, boxes)
    peaks, groups = groups_of(len(rows), *links)

    def weighted_mean(values: FloatArray) -> FloatArray:
        weights = (scores / scores[peaks][groups])[:, None] ** 4
        sums = np.zeros((len(peaks), values.shape[1] + 1), np.float32)
        np.add.at(sums, groups, np.hstack([weights, values * weights]))
        return np.array(sums[:, 1:] / sums[:, :1], np.float32)

    xyxy = enclosing(boxes, scores, peaks, groups) if chained else weighted_mean(boxes)
    names = np.array(card.classes)[weighted_mean(cells[:, CLASSES]).argmax(axis=1)]
    return Detection(Indications(names, scores[peaks], xyxy), reversed_score)


def _sigmoid(logits: FloatArray) -> FloatArray:
    scores: FloatArray = (1 + np.tanh(logits / 2)) / 2
    return scores


def _ridge(logits: FloatArray, floor: float) -> tuple[IntArray, IntArray]:
    """Find the cells above the floor that are not a neighbour's fringe, highest first."""
    height, width = logits.shape
    rows, columns = np.divmod(np.flatnonzero(logits >= math.log(floor / (1 - floor))), width)
    around = logits[
        (rows[:, None] + _AROUND[:, 0]).clip(0, height - 1),
        (columns[:, None] + _AROUND[:, 1]).clip(0, width - 1),
    ]
    own = logits[rows, columns]
    keep = np.flatnonzero(_sigmoid(own) >= SHOULDER * _sigmoid(around.max(axis=1)))
    keep = keep[np.argsort(-own[keep], kind="stable")]
    return rows[keep], columns[keep]


def _neighbours(rows: IntArray, columns: IntArray) -> IntArray:
    """List the nine cells around each cell. Where there is none, the cell stands in itself."""
    own = np.arange(len(rows))
    index = np.full((rows.max() + 3, columns.max() + 3), -1)
    index[rows + 1, columns + 1] = own
    around = index[rows[:, None] + 1 + _AROUND[:, 0], columns[:, None] + 1 + _AROUND[:, 1]]
    return np.where(around < 0, own[:, None], around)


def _agreeing(
    around: IntArray, centres: FloatArray, halves: FloatArray
) -> tuple[IntArray, IntArray]:
    """Pair the neighbouring cells whose boxes agree."""
    reach = np.maximum(halves[:, None], halves[around]) + _SLACK_PX
    agree = (np.abs(centres[:, None] - centres[around]) <= reach).all(axis=2)
    return np.nonzero(agree)[0], around[agree]


def _same_peak(around: IntArray, boxes: FloatArray) -> tuple[IntArray, IntArray]:
    """Pair each cell with its highest neighbour, and with those whose peak gives the same box."""
    highest = around.min(axis=1)
    peaks, basins = groups_of(len(around), np.arange(len(around)), highest)
    peak_boxes = boxes[peaks][basins]
    same = overlap(peak_boxes[:, None], peak_boxes[around]) > _SAME_BOX_IOU
    same |= around == highest[:, None]
    return np.nonzero(same)[0], around[same]
