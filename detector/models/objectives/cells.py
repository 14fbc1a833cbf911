"""What each cell of the heat map should say about an example, and how much that matters."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.arrays import FloatArray
from detector.labels import Example, Flaw
from detector.models import heatmap
from detector.models.heatmap import SQUARES, STRIDE

_CORE = 0.2  # cells within this share of a piece's size from its anchor report it
_LEAST_CORE_PX = 4.5


class Targets(NamedTuple):
    """Maps at the head's stride."""

    output: FloatArray
    """The perfect output, with probabilities in place of logits."""
    flaw_weight: FloatArray
    """Above zero on the cells that report a flaw."""
    box_weight: FloatArray
    """The same, where the flaw's box is one to learn from."""
    sound_weight: FloatArray
    """How wrong it is to report a flaw: 1 on sound metal, falling to 0 towards a flaw."""
    cover_weight: FloatArray
    """Above zero on the cells that draw an outline: those on and around a flaw that has one."""


def assign_cells(example: Example, classes: Sequence[str]) -> Targets:
    """Assign each flaw to the cells around its anchors. Smaller flaws win a shared cell."""
    height, width = (side // STRIDE for side in example.pixels.shape)
    output = np.zeros((heatmap.CLASSES.start + len(classes), height, width), np.float32)
    flaw_weight, box_weight, cover_weight = np.zeros((3, height, width), np.float32)
    sound_weight = np.ones_like(flaw_weight)
    for flaw in sorted(example.flaws, key=lambda flaw: -np.prod(flaw.xyxy[2:] - flaw.xyxy[:2])):
        left, top = np.maximum(flaw.xyxy[:2] // STRIDE - 1, 0).astype(int)
        right, bottom = np.minimum(flaw.xyxy[2:] // STRIDE + 2, (width, height)).astype(int)
        rows, columns = np.mgrid[top:bottom, left:right].reshape(2, -1)
        cells = (np.stack([columns, rows], axis=1) + 0.5) * STRIDE
        offsets = cells[:, None] - flaw.anchors_xy
        nearest = np.square(offsets).sum(axis=2).argmin(axis=1)
        offsets, pieces = offsets[np.arange(len(cells)), nearest], flaw.pieces_xyxy[nearest]
        sizes = np.maximum(pieces[:, 2:] - pieces[:, :2], 1)
        # The box of a slanting piece is mostly empty, so a chain is reported along its spine only.
        spans = sizes if len(flaw.anchors_xy) == 1 else sizes.min(axis=1, keepdims=True) / 2
        distance = np.square(offsets / np.maximum(_CORE * spans, _LEAST_CORE_PX)).sum(axis=1)
        core = distance <= max(1, distance.min())
        sound_weight[rows, columns] *= np.where(core, 0, (1 - np.exp(-distance / 3)) ** 2)

        at, middles = (rows[core], columns[core]), (pieces[:, :2] + pieces[:, 2:]) / 2
        output[:, *at] = 0
        output[heatmap.FLAW, *at] = 1
        output[heatmap.OFFSET, *at] = (middles - cells)[core].T / STRIDE
        output[heatmap.LOG_SIZE, *at] = np.log(sizes[core].T / STRIDE)
        output[heatmap.LOG_CLARITY, *at] = np.log(min(flaw.clarity / heatmap.HALF_CLARITY, 50))
        if flaw.name in classes:
            output[heatmap.CLASSES.start + classes.index(flaw.name), *at] = 1
        # A long flaw counts for more than a pore, but not for a hundred.
        flaw_weight[at] = core.sum() ** -0.5
        box_weight[at] = flaw_weight[at] * flaw.teaches_box
        if flaw.outline:
            near = (np.abs(middles - cells) < sizes / 2 + STRIDE).all(axis=1)
            cover_weight[rows[near], columns[near]] = (near.sum() / 4) ** -0.6
    if cover_weight.any():
        output[heatmap.COVER] = _cover(example.flaws, height, width)
    return Targets(output, flaw_weight, box_weight, sound_weight, cover_weight)


def _cover(flaws: Sequence[Flaw], height: int, width: int) -> FloatArray:
    """Give the share of each of a cell's squares that lies inside a flaw."""
    fine = 2  # samples a pixel
    canvas = np.zeros((height * STRIDE * fine, width * STRIDE * fine), np.uint8)
    for outline in filter(None, (flaw.outline for flaw in flaws)):
        cv2.fillPoly(canvas, [np.floor(outline.points_xy * fine).astype(np.int32)], 255)
    squares = cv2.resize(canvas, (width * SQUARES, height * SQUARES), interpolation=cv2.INTER_AREA)
    by_cell = squares.reshape(height, SQUARES, width, SQUARES).transpose(1, 3, 0, 2)
    return np.multiply(by_cell.reshape(-1, height, width), 1 / 255, dtype=np.float32)
