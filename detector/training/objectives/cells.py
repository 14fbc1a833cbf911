"""What each cell of the heat map should say about an example, and how much that matters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.arrays import FloatArray
from detector.labels import Example
from detector.models import heatmap
from detector.models.heatmap import STRIDE

_CORE = 0.2  # cells within this share of a piece's size from its anchor report it
_LEAST_CORE_PX = 4.5


class Targets(NamedTuple):
    """Maps at the head's stride."""

    output: FloatArray
    """The perfect output, with probabilities in place of logits."""
    flaw_weight: FloatArray
    """Above zero on the cells that report a flaw."""
    sound_weight: FloatArray
    """How wrong it is to report a flaw: 1 on sound metal, falling to 0 towards a flaw."""


def assign_cells(example: Example, classes: Sequence[str]) -> Targets:
    """Assign each flaw to the cells around its anchors. Smaller flaws win a shared cell."""
    height, width = (side // STRIDE for side in example.pixels.shape)
    output = np.zeros((heatmap.CLASSES.start + len(classes), height, width), np.float32)
    flaw_weight = np.zeros((height, width), np.float32)
    sound_weight = np.ones((height, width), np.float32)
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
        output[heatmap.CLASSES.start + classes.index(flaw.name), *at] = 1
        # A long flaw counts for more than a pore, but not for a hundred.
        flaw_weight[at] = core.sum() ** -0.5
    return Targets(output, flaw_weight, sound_weight)
