"""A window that is too large for one pass of Flawnet, computed in tiles that leave no seam.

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
from detector.models.heatmap import STRIDE

LARGEST_SIDE = 4096
_SIGHT_PX = 288


@dataclass(frozen=True)
class Tiling:
    """Tiles of one shape over a window, by their top and left."""

    window_shape: Shape
    tile_shape: Shape
    corners_yx: tuple[tuple[int, int], ...]

    @classmethod
    def plan(cls, shape: Shape) -> Self | None:
        """Lay the fewest tiles, or none if one pass will do."""
        if shape[0] * shape[1] <= LARGEST_SIDE**2:
            return None
        (height, tops), (width, lefts) = map(_divide, shape)
        return cls(shape, (height, width), tuple(itertools.product(tops, lefts)))

    def cut(self, window: NDArray[Any], tiles: NDArray[Any]) -> None:
        """Copy a window into its tiles."""
        height, width = self.tile_shape
        for (top, left), tile in zip(self.corners_yx, tiles, strict=True):
            tile[:] = window[top : top + height, left : left + width]

    def stitch(self, outputs: Sequence[FloatArray]) -> FloatArray:
        """Join the tiles' maps. Each covers the far margins of those before it."""
        cells = [side // STRIDE for side in self.window_shape]
        whole = np.empty((len(outputs[0]), *cells), np.float32)
        for (top, left), output in zip(self.corners_yx, outputs, strict=True):
            down, right = (_SIGHT_PX // STRIDE if start else 0 for start in (top, left))
            place = whole[:, top // STRIDE :, left // STRIDE :][
                :, : output.shape[1], : output.shape[2]
            ]
            place[:, down:, right:] = output[:, down:, right:]
        return whole


def _divide(length: int) -> tuple[int, list[int]]:
    """Return the side and the starts of equal tiles that overlap by two margins."""
    inner = length - 2 * _SIGHT_PX
    count = max(1, math.ceil(inner / (LARGEST_SIDE - 2 * _SIGHT_PX)))
    pitch = ALIGN * math.ceil(inner / count / ALIGN)
    side = pitch + 2 * _SIGHT_PX
    return side, [min(number * pitch, length - side) for number in range(count)]
