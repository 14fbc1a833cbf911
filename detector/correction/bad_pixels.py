"""Pixels that hold no measurement: filling them in, and where that is not good enough."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from detector.arrays import BoolArray, FloatArray, IntArray, Pixels

_HOLE_PX = 4  # a square of this side could hide the smallest flaw that a model finds
_KERNEL_NEIGHBOURS = 4  # with so many bad ones of its eight, a pixel is the kernel of a cluster


@dataclass(frozen=True, eq=False)
class BadPixels:
    """A mask, and what follows from it. Each part is worked out once, when it is first needed."""

    mask: BoolArray

    def mend(self, pixels: Pixels) -> None:
        """Fill each one in, in place, from the nearest good pixels on either side."""
        bad, before, after, share = self._bridges
        flat = pixels.reshape(-1)
        flat[bad] = np.rint(flat[before] * (1 - share) + flat[after] * share)
        if self._crossings:
            self._crossings.mend(pixels)

    @cached_property
    def holes_xy(self) -> IntArray:
        """Points inside the patches that are too wide to be filled in."""
        square = np.ones((_HOLE_PX, _HOLE_PX), np.uint8)
        solid = cv2.erode(self.mask.view(np.uint8), square, borderValue=0)
        return np.argwhere(solid)[:, ::-1]

    @cached_property
    def clusters(self) -> tuple[IntArray, IntArray]:
        """The points of every cluster, and the size of the cluster that each lies in.

        Lone pixels, pairs and single lines have enough good neighbours, and are no clusters.
        """
        bad = self.mask.view(np.uint8)
        around = cv2.boxFilter(bad, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        kernels = (self.mask & (around > _KERNEL_NEIGHBOURS)).view(np.uint8)
        _, labels = cv2.connectedComponents(cv2.min(cv2.dilate(kernels, np.ones((3, 3))), bad))
        rows, columns = np.nonzero(labels)
        numbers = labels[rows, columns].astype(np.intp)
        return np.stack([columns, rows], axis=1), np.bincount(numbers)[numbers]

    @cached_property
    def _crossings(self) -> "BadPixels | None":
        """Where a bad row meets a bad column, there is a bridge only once both are filled in."""
        mask = np.outer(self.mask.all(axis=1), self.mask.all(axis=0))
        return BadPixels(mask) if mask.any() and not mask.all() else None

    @cached_property
    def _bridges(self) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
        """Bridge each bad pixel along its row or its column, whichever gap is narrower."""
        height, width = self.mask.shape
        rows, columns = np.divmod(bad := np.flatnonzero(self.mask), width)
        left, right, across = _gaps(rows, columns, width)
        order = np.argsort(columns, kind="stable")
        up, down, along = _gaps(columns[order], rows[order], height)[:, np.argsort(order)]
        by_row = across <= along
        back, on = np.where(by_row, left, up), np.where(by_row, right, down)
        step = np.where(by_row, 1, width)
        share = back / np.where(back + on, back + on, 1)
        return bad, bad - back * step, bad + on * step, share.astype(np.float32)


def _gaps(lines: IntArray, places: IntArray, length: int) -> IntArray:
    """For sorted bad pixels, give the steps back and on to good ones, and the width of the gap.

    At the frame's edge, both steps lead to the one good side.
    """
    begins = (np.diff(places, prepend=-2) != 1) | (np.diff(lines, prepend=-1) != 0)
    run = np.cumsum(begins) - 1
    first, last = places[begins][run], places[np.roll(begins, -1)][run]
    back, on = places - first + 1, last - places + 1
    at_start, at_end = first == 0, last == length - 1
    back, on = np.where(at_start, -on, back), np.where(at_end, -back, on)
    whole = at_start & at_end
    return np.stack([back * ~whole, on * ~whole, last - first + whole * 2**20])
