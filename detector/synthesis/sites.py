"""Places for flaws in a part whose geometry is known only from its picture."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import BoolArray, FloatArray
from detector.synthesis.fields import blur
from detector.synthesis.flaws import Site
from detector.synthesis.kinds import Kind

_CELL = 4
_ON_AN_EDGE = 0.35  # edges fill little of a picture, and are where flaws are hardest to see


class Anywhere:
    """Sites all over the metal, turned to follow its edges."""

    def __init__(self, values: FloatArray, metal: BoolArray) -> None:
        small = cv2.resize(values, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)
        dx, dy = (cv2.Sobel(small, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        self._cos, self._sin = (
            blur(np.asarray(one, np.float32), 6) for one in (dx * dx - dy * dy, 2 * dx * dy)
        )
        room = metal[::_CELL, ::_CELL][: len(small), : small.shape[1]] + 1e-9
        steep = room * (np.hypot(dx, dy) + 1e-9)
        chances = (1 - _ON_AN_EDGE) * room / room.sum() + _ON_AN_EDGE * steep / steep.sum()
        self._cumulative = chances.cumsum()

    def pick(self, rng: Generator, kind: Kind) -> Site:
        cell = np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1])
        row, column = divmod(int(cell), self._cos.shape[1])
        x, y = (np.array([column, row]) + rng.random(2)) * _CELL
        across = math.atan2(self._sin[row, column], self._cos[row, column]) / 2
        return Site((x, y), across + math.pi / 2)
