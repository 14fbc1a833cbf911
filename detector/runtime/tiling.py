"""A window that is too large for one pass, computed in tiles that leave no seam.

Each tile has a margin as wide as the network can see. So the map that is stitched from their
middles is the very one that a single pass would give, and it is read as a whole.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from detector.arrays import FloatArray, Shape
from detector.models.card import ALIGN
from detector.models.families import Family

LARGEST_SIDE = 4096


@dataclass(frozen=True)
class Tiling:
    """Tiles of one shape over a window, by their top and left."""

    window_shape: Shape
    tile_shape: Shape
    corners_yx: tuple[tuple[int, int], ...]
    stride: int
    margin_px: int

    @classmethod
    def plan(cls, shape: Shape, family: Family | None) -> Self | None:
        """Lay the fewest tiles, or none if one pass will do."""
        margin_px = family and family.receptive_field_px
        if not (family and margin_px) or math.prod(shape) <= LARGEST_SIDE**2:
            return None
        (height, tops), (width, lefts) = (_divide(side, margin_px) for side in shape)
        corners = tuple(itertools.product(tops, lefts))
        return cls(shape, (height, width), corners, family.stride, margin_px)

    def cut(self, window: NDArray[Any], tiles: NDArray[Any]) -> None:
        """Copy a window into its tiles."""
        height, width = self.tile_shape
        for (top, left), tile in zip(self.corners_yx, tiles, strict=True):
            tile[:] = window[top : top + height, left : left + width]

    def stitch(self, outputs: Sequence[FloatArray]) -> FloatArray:
        """Join the tiles' maps. Each covers the far margins of those before it."""
        cells = [side // self.stride for side in self.window_shape]
        whole = np.empty((len(outputs[0]), *cells), np.float32)
        for (top, left), output in zip(self.corners_yx, outputs, strict=True):
            down, right = (self.margin_px // self.stride if start else 0 for start in (top, left))
            rest = whole[:, top // self.stride :, left // self.stride :]
            place = rest[:, : output.shape[1], : output.shape[2]]
            place[:, down:, right:] = output[:, down:, right:]
        return whole


def _divide(length: int, margin_px: int) -> tuple[int, list[int]]:
    """Return the side and the starts of equal tiles that overlap by two margins."""
    inner = length - 2 * margin_px
    count = max(1, math.ceil(inner / (LARGEST_SIDE - 2 * margin_px)))
    pitch = ALIGN * math.ceil(inner / count / ALIGN)
    side = pitch + 2 * margin_px
    return side, [min(number * pitch, length - side) for number in range(count)]
