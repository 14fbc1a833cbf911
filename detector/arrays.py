"""Names for the kinds of array that the packages pass to each other."""

import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8 | np.uint16]
type FloatArray = NDArray[np.float32]
type DoubleArray = NDArray[np.float64]
type IntArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]

type Shape = tuple[int, int]
"""Height and width, in pixels."""
