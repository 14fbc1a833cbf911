"""Flawnet's output, and how it is read.

Each 8x8 cell says whether it lies on a flaw, of what class, and gives a box: the whole of a compact
flaw, or the nearby piece of a long one. Neighbours whose boxes agree are one indication. So a flaw
of any length is found with no centre to look for, and nothing is ever suppressed.

In an `outlined-heatmap`, which takes simulated flaws to learn from, the cells also draw the flaw's
outline and say how clearly it stands out. In a plain `heatmap` those outputs are not read.
"""

import math
from dataclasses import replace

import numpy as np

from detector.arrays import BoolArray, FloatArray, IntArray, Shape
from detector.grouping import SHOULDER, enclosing, groups_of, overlap
from detector.indications import SCORE_FLOOR, Detection, Indications
from detector.models.card import Card
from detector.outlines import Outline

STRIDE = 8

FLAW = 0
"""Logit of "a flaw is here". It is one for all classes, so doubt between two lowers no score."""
REVERSED = 1
"""Logit of "a flaw would be here if the polarity were the other one"."""
OFFSET = slice(2, 4)
"""From the cell's centre to the box's, in cells."""
LOG_SIZE = slice(4, 6)
"""Logarithm of the box's width and height, in cells."""
LOG_CLARITY = 6
"""Logarithm of the flaw's contrast over the noise, where that is in units of `HALF_CLARITY`."""
COVER = slice(7, 23)
"""Logit of "this lies inside the flaw", for the cell's 4x4 squares, row by row."""
CLASSES = slice(23, None)

SQUARES = 4
HALF_CLARITY = 4
"""A flaw of this clarity keeps half its score, so the plainer of two sure flaws ranks first."""

_SLACK = np.array([-3, -3, 3, 3], np.float32)
_SMALL_PX = 26
_FIRM = 0.3
_INSIDE = 0.45
_NEXT_PIECE_IOU = 0.3
_CHAIN = 1.65  # a labelled flaw is cut into pieces only if it is this many of them long
_AROUND = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)])


def decode(
    output: FloatArray, card: Card, shape: Shape, floor: float, *, outlines: bool = False
) -> Detection:
    """Read one window's output. `shape` is the part of the window that the frame fills."""
    output = output[:, : math.ceil(shape[0] / STRIDE), : math.ceil(shape[1] / STRIDE)]
    row, column = divmod(int(output[REVERSED].argmax()), output.shape[2])
    at_xy = (column + 0.5) * STRIDE, (row + 0.5) * STRIDE
    nothing = Detection(Indications(), float(_sigmoid(output[REVERSED, row, column])), at_xy)
    # Weaker cells would bridge the small pieces of an outlined map, so there the floor is fixed.
    outlined = card.layout == "outlined-heatmap"
    rows, columns = _ridge(output[FLAW], SCORE_FLOOR if outlined else min(floor, SCORE_FLOOR))
    if not len(rows):
        return nothing

    cells = output[:, rows, columns].T
    scores = _sigmoid(cells[:, FLAW])
    centres = (
        np.stack([columns, rows], axis=1, dtype=np.float32) + 0.5 + cells[:, OFFSET]
    ) * STRIDE
    halves = np.exp(cells[:, LOG_SIZE].clip(-3, 9)) * (STRIDE / 2)
    boxes = np.hstack([centres - halves, centres + halves])
    # Large boxes agree easily, and weak cells would bridge two flaws that lie side by side.
    firm = scores >= (0 if outlined else _FIRM)
    peaks, groups = groups_of(len(rows), *_agreeing(_neighbours(rows, columns), boxes, firm))
    best = scores[peaks][groups]

    def weighted_mean(values: FloatArray, power: int) -> FloatArray:
        weights = (scores / best)[:, None] ** power
        sums = np.zeros((len(peaks), values.shape[1] + 1), np.float32)
        np.add.at(sums, groups, np.hstack([weights, values * weights]))
        return np.array(sums[:, 1:] / sums[:, :1], np.float32)

    names = np.array(card.classes)[weighted_mean(cells[:, CLASSES], 2).argmax(axis=1)]
    graded = scores * _sigmoid(cells[:, LOG_CLARITY]) if outlined else scores
    # A stretch that would be called on its own is no mere fringe of a plainer one.
    core = (scores >= SHOULDER * best) | (graded >= card.review_score)
    whole = enclosing(boxes, best * core, peaks, groups)
    if not outlined:
        # The cells of a compact flaw all give the same box, and their mean is better than any.
        mean = weighted_mean(boxes, 4)
        whole_px, mean_px = ((one[:, 2:] - one[:, :2]).max(axis=1) for one in (whole, mean))
        xyxy = np.where((whole_px > _CHAIN * mean_px)[:, None], whole, mean)
        return replace(nothing, indications=Indications(names, scores[peaks], xyxy))

    highest, second = np.zeros((2, len(peaks)), np.float32)
    np.maximum.at(highest, groups, graded)
    np.maximum.at(second, groups, np.where(np.arange(len(rows)) == peaks[groups], 0, scores))
    # A small flaw between two cells divides the belief in it, so the runner-up adds to it.
    small = halves[peaks].max(axis=1) < _SMALL_PX / 2
    highest = np.maximum(highest, graded[peaks] * (1 + small * second * (1 / scores[peaks] - 1)))
    kept = np.flatnonzero(highest >= floor)
    found = Indications(names, highest, whole)[kept]
    if outlines:
        traced = (_outline(output[COVER], boxes[core & (groups == group)], shape) for group in kept)
        found = replace(found, traced=np.fromiter(traced, object))
    return replace(nothing, indications=found)


def _outline(logits: FloatArray, pieces_xyxy: FloatArray, shape: Shape) -> Outline:
    """Trace what the cells draw inside the pieces of one flaw."""
    limit, square_px = shape[::-1] * 2, STRIDE // SQUARES
    box = np.concatenate([pieces_xyxy[:, :2].min(0), pieces_xyxy[:, 2:].max(0)]).clip(0, limit)
    reach = (pieces_xyxy + _SLACK).clip(0, limit).astype(np.intp) // square_px
    left, top = (reach[:, :2].min(axis=0) // SQUARES).tolist()
    right, bottom = (reach[:, 2:].max(axis=0) // SQUARES + 1).tolist()
    cells = logits[:, top:bottom, left:right]
    if not cells.size:
        return Outline.of_box(box)
    squares = cells.reshape(SQUARES, SQUARES, *cells.shape[1:]).transpose(2, 0, 3, 1)
    squares = squares.reshape(cells.shape[1] * SQUARES, -1)
    near = np.zeros(squares.shape, bool)
    for x1, y1, x2, y2 in (reach - SQUARES * np.array([left, top] * 2)).tolist():
        near[y1:y2, x1:x2] = True
    field = _sigmoid(squares) * near / _INSIDE
    return Outline.within(box, field, (left * STRIDE, top * STRIDE), square_px)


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


def _agreeing(around: IntArray, boxes: FloatArray, firm: BoolArray) -> tuple[IntArray, IntArray]:
    """Pair the neighbours whose boxes agree. A cell that is not `firm` joins only its highest."""
    grown = boxes + _SLACK
    agree = overlap(grown[:, None], grown[around]) > _NEXT_PIECE_IOU
    highest = np.where(agree, around, len(around)).min(axis=1, keepdims=True)
    agree &= (firm[:, None] & firm[around]) | (around == highest)
    return np.nonzero(agree)[0], around[agree]
