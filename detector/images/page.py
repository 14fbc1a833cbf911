"""One picture from a file, and how values of any type become counts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from detector.arrays import BoolArray, Pixels
from detector.choices import Polarity
from detector.errors import InspectionError
from detector.images.limits import check_size

_WHITE = 65_535
_OUTLIERS = 0.1  # percent at each end
_HEADROOM = 2  # times the range of the other pixels, beyond which an outlier is clipped


@dataclass(frozen=True, eq=False)
class Page:
    """A radiograph as its file says to display it, in one grey channel."""

    pixels: Pixels
    missing: BoolArray | None = None
    """The pixels that hold no measurement."""
    polarity: Polarity | None = None
    """What the file itself says, which overrules any setting."""
    stretched: bool = False
    """Whether the values were fitted into 16 bits, and so are no longer the panel's counts."""
    count: int = 1
    """How many pages the file has."""

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        """Keep whole numbers that fit 16 bits as they are, and stretch any others to fill them."""
        if values.dtype.kind not in "uif":
            raise InspectionError(f"has {values.dtype} pixels, which are not grey levels")
        values = _grey(values) if values.ndim == 3 else values
        values = values.astype(np.float32) if values.dtype == np.float16 else values
        if values.dtype.kind == "u" and values.itemsize <= 2:
            return cls(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
        # Systems mark a pixel that has no data by an extreme of a 32-bit type.
        limits = np.finfo(np.float32) if values.dtype.kind == "f" else np.iinfo(np.int32)
        known = (values > 0.99 * float(limits.min)) & (values < 0.99 * float(limits.max))
        if values.dtype.kind == "u":
            known = values != np.iinfo(values.dtype).max
        if (missing := None if known.all() else ~known) is not None:
            values = np.where(known, values, values[known].min() if known.any() else 0)
        low, high = float(values.min()), float(values.max())
        if low >= 0 and high <= _WHITE and ((counts := values.astype(np.uint16)) == values).all():
            return cls(counts, missing)
        # One hot pixel must not press the rest of the picture into a few levels.
        most = np.percentile(values[::4, ::4].astype(float), [_OUTLIERS, 100 - _OUTLIERS])
        reach = _HEADROOM * float(np.ptp(most))
        low, high = max(low, most[0] - reach), min(high, most[1] + reach)
        shares = (values.astype(float).clip(low, high) - low) / (high - low or 1)
        return cls(np.rint(shares * _WHITE).astype(np.uint16), missing, stretched=True)

    @classmethod
    def of_array(cls, given: NDArray[Any]) -> Self:
        """Copy a program's array, which it may go on to change. Masked pixels are missing."""
        if given.ndim != 2 and not (given.ndim == 3 and 1 <= given.shape[2] <= 4):
            raise InspectionError(
                f"has the shape {given.shape}; give height, width and any colours"
            )
        check_size(*given.shape[:2])
        if not np.ma.is_masked(given):
            return cls.of(np.array(given))
        # What lies under the mask must not set the grey scale.
        page = cls.of(np.ma.filled(given, next(iter(np.ma.compressed(given)), 0)))
        masked = np.atleast_3d(np.ma.getmaskarray(given)).any(axis=2)
        return replace(page, missing=masked | (False if page.missing is None else page.missing))

    def inverted(self) -> Self:
        """Swap black and white."""
        return replace(self, pixels=~self.pixels)

    def upright(self, stated: Polarity) -> Pixels:
        """Give the pixels with voids bright."""
        return ~self.pixels if (self.polarity or stated) is Polarity.VOIDS_DARK else self.pixels


def _grey(channels: NDArray[Any]) -> NDArray[Any]:
    """Weigh red, green and blue, and leave out transparency."""
    red = channels[..., 0]
    if channels.shape[2] < 3 or all(np.array_equal(red, channels[..., n], True) for n in (1, 2)):
        return red
    usual = channels.dtype in (np.uint8, np.uint16)
    rgb = channels[..., :3] if usual else channels[..., :3].astype(np.float32)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
