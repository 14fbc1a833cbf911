"""Flawnet's output, and how it is read.

Each 8x8 cell says whether it lies on a flaw, of what class, and gives a box: the whole of a compact
flaw, or the nearby piece of a long one. Neighbours whose boxes agree are one indication. So a flaw
of any length is found with no centre to look for, and nothing is ever suppressed.

In an `outlined-heatmap`, which takes simulated flaws to learn from, the cells also draw the flaw's
outline and say how clearly it stands out. In a plain `heatmap` those outputs are not read.
"""

import math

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

FLOOR_LOGIT = math.log(SCORE_FLOOR / (1 - SCORE_FLOOR))
LOG_SIZES = np.float32(-3), np.float32(9)
SLACK_PX = 3
"""By how much an outline may leave its box."""

_SLACK = SLACK_PX * np.array([-1, -1, 1, 1], np.float32)
_SMALL_PX = 26
_FIRM = 0.3
_CORNER = 0.2, 0.35  # offsets in cells, both ways, between which a centre comes to lie on a corner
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
    reverse = float(_sigmoid(output[REVERSED, row, column]))
    found = _read(output, card, shape, floor, outlines=outlines)
    return Detection(Indications() if found is None else found, reverse, at_xy)


def lowest_logit(card: Card, floor: float) -> float:
    """Say from where a cell is read at all."""
    # Weaker cells would bridge the small pieces of an outlined map, so there the floor is fixed.
    if card.layout == "outlined-heatmap" or floor >= SCORE_FLOOR:
        return FLOOR_LOGIT
    return math.log(floor / (1 - floor))


def _read(
    output: FloatArray, card: Card, shape: Shape, floor: float, *, outlines: bool
) -> Indications | None:
    places = (output[FLAW] >= lowest_logit(card, floor)).ravel().nonzero()[0]
    rows, columns = np.divmod(places, output.shape[2])
    logits, outlined = output[FLAW, rows, columns], card.layout == "outlined-heatmap"
    # Not even four cells like the best would add up to the floor, as on most sound parts.
    if not len(logits) or (1 - _sigmoid(logits.max())) ** 4 > 1.001 - floor:
        return None
    ridge, around = _ridge(logits, _neighbours(places + 2 * rows, output.shape[2] + 2))
    rows, columns = rows[ridge], columns[ridge]
    cells = output.transpose(1, 2, 0)[rows, columns]
    scores = _sigmoid(cells[:, FLAW])
    centres = (np.array([columns, rows], np.float32).T + 0.5 + cells[:, OFFSET]) * STRIDE
    halves = np.exp(cells[:, LOG_SIZE].clip(*LOG_SIZES)) * (STRIDE / 2)
    boxes = np.concatenate([centres - halves, centres + halves], axis=1)
    # Large boxes agree easily, and weak cells would bridge two flaws that lie side by side.
    firm = scores >= (0 if outlined else _FIRM)
    peaks, groups = groups_of(len(rows), *_agreeing(around, boxes, firm))
    best = scores[peaks][groups]

    def weighted_mean(values: FloatArray, power: int) -> FloatArray:
        weights = (scores / best) ** power
        sums = np.zeros((len(peaks), values.shape[1]), np.float32)
        np.add.at(sums, groups, values * weights[:, None])
        return np.array(sums / np.bincount(groups, weights)[:, None], np.float32)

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
        return Indications(names, scores[peaks], xyxy)

    highest, second = np.zeros((2, len(peaks)), np.float32)
    np.maximum.at(highest, groups, graded)
    np.maximum.at(second, groups, np.where(np.arange(len(rows)) == peaks[groups], 0, scores))
    # A small flaw between two cells divides the belief in it, so the runner-up adds to it.
    small = halves[peaks].max(axis=1) < _SMALL_PX / 2
    second = np.maximum(second, _at_corner(output, rows[peaks], columns[peaks]))
    highest = np.maximum(highest, graded[peaks] * (1 + small * second * (1 / scores[peaks] - 1)))
    kept = (highest >= floor).nonzero()[0]
    traced = (_outline(output[COVER], boxes[core & (groups == group)], shape) for group in kept)
    return Indications(
        names[kept], highest[kept], whole[kept], np.fromiter(traced, object) if outlines else None
    )


def _at_corner(output: FloatArray, rows: IntArray, columns: IntArray) -> FloatArray:
    """Give the joint belief of the three other cells, where a flaw lies on the corner of four."""
    dx, dy = offsets = output[OFFSET, rows, columns]
    ys = rows + np.outer((0, 1, 1), np.where(dy < 0, -1, 1))
    xs = columns + np.outer((1, 0, 1), np.where(dx < 0, -1, 1))
    height, width = output.shape[1:]
    scores = _sigmoid(output[FLAW, ys % height, xs % width])
    scores *= (scores >= SCORE_FLOOR) & (ys % height == ys) & (xs % width == xs)
    on_corner = np.interp(np.abs(offsets).min(axis=0), _CORNER, (0, 1))
    return np.array(on_corner * (1 - (1 - scores).prod(axis=0)), np.float32)


def _outline(logits: FloatArray, pieces_xyxy: FloatArray, shape: Shape) -> Outline:
    """Trace what the cells draw inside the pieces of one flaw."""
    limit, square_px = np.array(shape[::-1] * 2, np.float32), STRIDE // SQUARES
    box = np.concatenate([pieces_xyxy[:, :2].min(0), pieces_xyxy[:, 2:].max(0)])
    box = np.minimum(np.maximum(box, 0), limit)
    reach = np.minimum(np.maximum(pieces_xyxy + _SLACK, 0), limit).astype(np.intp) // square_px
    lefts, tops, rights, bottoms = reach.T.tolist()
    left, top = min(lefts) // SQUARES, min(tops) // SQUARES
    cells = logits[:, top : max(bottoms) // SQUARES + 1, left : max(rights) // SQUARES + 1]
    if not cells.size:
        return Outline.of_box(box)
    squares = cells.reshape(SQUARES, SQUARES, *cells.shape[1:]).transpose(2, 0, 3, 1)
    squares = squares.reshape(cells.shape[1] * SQUARES, -1)
    near, x, y = np.zeros(squares.shape, np.float32), left * SQUARES, top * SQUARES
    for x1, y1, x2, y2 in reach.tolist():
        near[y1 - y : y2 - y, x1 - x : x2 - x] = 1
    field = _sigmoid(squares) * near / _INSIDE
    return Outline.within(box, field, (left * STRIDE, top * STRIDE), square_px)


def _sigmoid(logits: FloatArray) -> FloatArray:
    scores: FloatArray = (1 + np.tanh(logits / 2)) / 2
    return scores


def _neighbours(places: IntArray, pitch: int) -> IntArray:
    """Give nine rows of the cells around each cell. Where there is none, it stands in itself."""
    wanted = places + _AROUND @ [[pitch], [1]]
    around = places.searchsorted(wanted)
    return np.where(places.take(around, mode="clip") == wanted, around, np.arange(len(places)))


def _ridge(logits: FloatArray, around: IntArray) -> tuple[IntArray, IntArray]:
    """Pick the cells that are not a neighbour's fringe, highest first, and their neighbours."""
    scores = _sigmoid(logits)
    ridge = (scores >= SHOULDER * scores[around].max(axis=0)).nonzero()[0]
    ridge = ridge[(-logits[ridge]).argsort(kind="stable")]
    ranks = np.full(len(logits), -1)
    ranks[ridge] = own = np.arange(len(ridge))
    around = ranks[around.take(ridge, axis=1)]
    return ridge, np.where(around < 0, own, around)


def _agreeing(around: IntArray, boxes: FloatArray, firm: BoolArray) -> tuple[IntArray, IntArray]:
    """Pair the neighbours whose boxes agree. A cell that is not `firm` joins only its highest."""
    grown = boxes + _SLACK
    agree = overlap(grown, grown.take(around, axis=0)) > _NEXT_PIECE_IOU
    if not firm.all():
        highest = np.where(agree, around, len(boxes)).min(axis=0)
        agree &= (firm & firm[around]) | (around == highest)
    return agree.nonzero()[1], around[agree]
