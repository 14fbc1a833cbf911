"""A heat map that is still on the card, of which only the cells that matter have come back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from detector.arrays import FloatArray
from detector.models.heatmap import FLAW, FLOOR_LOGIT, REVERSED

_LEAST_CELLS, _ONE_IN = 1024, 32


@dataclass(frozen=True, eq=False)
class SparseHeatmap:
    """Like any output, it is valid until its slot is used again."""

    row: FloatArray
    """The number of cells that matter, their places, the whole `REVERSED` plane, and the cells."""
    canvas: FloatArray
    """Memory of the map's shape, which holds only finite values. Several may share it."""
    whole: Callable[[], FloatArray]
    """Fetches all of the map."""

    def spread(self, lowest_logit: float) -> FloatArray | None:
        """Give a map that reads exactly like the whole one, if the row is enough and is finite."""
        canvas, cells = self.canvas, self.canvas[0].size
        count, room = int(self.row[0]), room_for(cells)
        if count > room or lowest_logit < FLOOR_LOGIT or not np.isfinite(self.row).all():
            return None
        places, reverse = self.row[1 : 1 + count], self.row[1 + room : 1 + room + cells]
        values = self.row[1 + room + cells :].reshape(len(canvas), room)[:, :count]
        canvas[FLAW], canvas[REVERSED] = 2 * FLOOR_LOGIT, reverse.reshape(canvas.shape[1:])
        canvas.reshape(len(canvas), cells)[:, places.astype(np.intp)] = values
        return canvas


def room_for(cells: int) -> int:
    """Say how many of a map's cells can come back."""
    return min(cells, max(_LEAST_CELLS, cells // _ONE_IN))
