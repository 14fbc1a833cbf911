"""Flawnet's output, and how it is read.

Each 8x8 cell says whether it lies on a flaw, of what class, and gives a box: the whole of a compact
flaw, or the nearby piece of a long one. Neighbouring cells whose boxes agree are one indication, so
a flaw of any length is found without a centre to find, and nothing is ever suppressed.
"""

import math
from collections.abc import Sequence

import numpy as np

from detector.arrays import FloatArray, IntArray, Shape
from detector.errors import InspectionError
from detector.indications import SCORE_FLOOR, Detection, Indications

STRIDE = 8
ALIGN = 32
"""The sides of the network's input are multiples of this."""

FLAW = 0
"""Logit of "a flaw is here". It is one for all classes, so doubt between two lowers no score."""
REVERSED = 1
"""Logit of "a flaw would be here if the polarity were the other one"."""
OFFSET = slice(2, 4)
"""From the cell's centre to the box's, in cells."""
LOG_SIZE = slice(4, 6)
"""Logarithm of the box's width and height, in cells."""
CLASSES = slice(6, None)

MAX_INDICATIONS = 10_000

_FLOOR_LOGIT = math.log(SCORE_FLOOR / (1 - SCORE_FLOOR))
_SHOULDER = 0.5  # a cell under this share of a peak's score is that peak's fringe
_SLACK_PX = 3
_AROUND = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)])


def decode(output: FloatArray, classes: Sequence[str], shape: Shape) -> Detection:
    """Read one frame's output, highest score first. `shape` is the frame's, before padding."""
    if not np.isfinite(output).all():
        raise InspectionError("the network's output is not finite")
    output = output[:, : math.ceil(shape[0] / STRIDE), : math.ceil(shape[1] / STRIDE)]
    reversed_score = float(_sigmoid(output[REVERSED].max()))
    rows, columns = _ridge(output[FLAW])
    if not len(rows):
        return Detection(Indications(), reversed_score)

    cells = output[:, rows, columns].T
    scores = _sigmoid(cells[:, FLAW])
    centres = (np.stack([columns, rows], axis=1) + 0.5 + cells[:, OFFSET]) * STRIDE
    halves = np.exp(cells[:, LOG_SIZE].clip(-3, 9)) * (STRIDE / 2)
    peaks, groups = np.unique(_link(rows, columns, centres, halves), return_inverse=True)
    if len(peaks) > MAX_INDICATIONS:
        raise InspectionError(f"more than {MAX_INDICATIONS} indications")

    core = scores >= _SHOULDER * scores[peaks][groups]
    lows, highs = (centres - halves)[peaks], (centres + halves)[peaks]
    np.minimum.at(lows, groups[core], (centres - halves)[core])
    np.maximum.at(highs, groups[core], (centres + halves)[core])
    xyxy = np.hstack([lows, highs]).clip(0, [shape[1], shape[0]] * 2).astype(np.float32)

    votes = np.zeros((len(peaks), len(classes)), np.float32)
    np.add.at(votes, groups, cells[:, CLASSES] * scores[:, None])
    names = np.array(classes)[votes.argmax(axis=1)]
    return Detection(Indications(names, scores[peaks], xyxy), reversed_score)


def _sigmoid(logits: FloatArray) -> FloatArray:
    scores: FloatArray = (1 + np.tanh(logits / 2)) / 2
    return scores


def _ridge(logits: FloatArray) -> tuple[IntArray, IntArray]:
    """Find the cells above the floor that are not a neighbour's fringe, highest first."""
    height, width = logits.shape
    rows, columns = np.divmod(np.flatnonzero(logits >= _FLOOR_LOGIT), width)
    around = logits[
        (rows[:, None] + _AROUND[:, 0]).clip(0, height - 1),
        (columns[:, None] + _AROUND[:, 1]).clip(0, width - 1),
    ]
    own = logits[rows, columns]
    keep = np.flatnonzero(_sigmoid(own) >= _SHOULDER * _sigmoid(around.max(axis=1)))
    keep = keep[np.argsort(-own[keep], kind="stable")]
    return rows[keep], columns[keep]


def _link(rows: IntArray, columns: IntArray, centres: FloatArray, halves: FloatArray) -> IntArray:
    """Join neighbouring cells whose boxes agree, and give each the first cell of its group."""
    first = np.arange(len(rows))
    index = np.full((rows.max() + 3, columns.max() + 3), -1)
    index[rows + 1, columns + 1] = first
    around = index[rows[:, None] + 1 + _AROUND[:, 0], columns[:, None] + 1 + _AROUND[:, 1]]
    reach = np.maximum(halves[:, None], halves[around]) + _SLACK_PX
    agree = (around >= 0) & (np.abs(centres[:, None] - centres[around]) <= reach).all(axis=2)
    around = np.where(agree, around, first[:, None])
    while ((lowest := first[around].min(axis=1)) != first).any():
        np.minimum.at(first, first.copy(), lowest)
        first = first[first]
    return first
