"""The part of reading a heat map that is done on the card: picking the few cells that matter.

No shape here depends on a value, so nothing waits for the card, and all of it fits a CUDA graph.
"""

import torch
from torch import Tensor

from detector.models.heatmap import (
    FLAW,
    FLOOR_LOGIT,
    LOG_SIZE,
    LOG_SIZES,
    OFFSET,
    REVERSED,
    SLACK_PX,
    STRIDE,
)
from detector.runtime.engines.sparse_heatmap import room_for

_REACH = (SLACK_PX + 1) / STRIDE  # with a pixel to spare, for rounding


def pack_sparse(maps: Tensor) -> Tensor:
    """Pack each of N maps into the row that `SparseHeatmap` reads."""
    count, channels, height, width = maps.shape
    wanted = _reached(maps) | ~maps.isfinite().all(dim=1)
    ranks = wanted.flatten(1).cumsum(dim=1)
    turns = torch.arange(1, room_for(height * width) + 1, device=maps.device).repeat(count, 1)
    places = torch.searchsorted(ranks, turns).clamp(max=height * width - 1)
    cells = maps.flatten(2).gather(2, places[:, None].expand(-1, channels, -1))
    parts = ranks[:, -1:], places, maps[:, REVERSED], cells
    return torch.cat([part.flatten(1).float() for part in parts], dim=1)


def _reached(maps: Tensor) -> Tensor:
    """Mark the cells that report a flaw, and those in their boxes, which draw its outline."""
    count, _, height, width = maps.shape
    reports = maps[:, FLAW] >= FLOOR_LOGIT
    halves = maps[:, LOG_SIZE].clamp(*map(float, LOG_SIZES)).exp() / 2 + _REACH

    def ends(axis: int, length: int) -> tuple[Tensor, Tensor]:
        own = torch.arange(length, device=maps.device).view(-1, *[1] * axis)
        centres = own + 0.5 + maps[:, OFFSET][:, axis]
        first, last = (
            (centres + sign * halves[:, axis]).nan_to_num().clamp(0, length - 1).long()
            for sign in (-1, 1)
        )
        return first, last + 1

    (left, right), (top, bottom) = ends(0, width), ends(1, height)
    # Summed along both axes, marks at a box's corners fill it.
    marks = torch.zeros(count, (height + 1) * (width + 1), dtype=torch.int32, device=maps.device)
    for y, x, sign in [(top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)]:
        marks.scatter_add_(1, (y * (width + 1) + x).flatten(1), sign * reports.flatten(1).int())
    covers = marks.view(count, height + 1, width + 1).cumsum(dim=1).cumsum(dim=2)
    return reports | (covers[:, :height, :width] > 0)
