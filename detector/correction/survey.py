"""Measuring a panel from a few dark frames and a few of the empty beam."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from detector.arrays import BoolArray, FloatArray
from detector.choices import Polarity
from detector.correction.bad_pixels import BadPixels
from detector.correction.calibration import UNIT_GAIN, Maps
from detector.errors import InputError
from detector.images.reader import require_pages

_RESPONSE = 0.6, 1.3  # of that of the pixels around
_GAIN = 0.25, 6.0
_HOT_SHARE = 0.2  # of the empty beam's signal
_NOISY = 6  # times the usual pixel's noise
_ODD_FRAME = 0.2  # share by which a frame's level may differ from the first one's
_LEAST_SIGNAL = 10  # times the noise of a dark frame
_MOST_BAD, _MOST_CLIPPED = 0.2, 0.02


@dataclass(frozen=True, eq=False)
class Stack:
    """Each pixel's mean and spread over some frames of one kind."""

    mean: FloatArray
    spread: FloatArray
    missing: BoolArray
    count: int

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Self:
        """Take every page of some files."""
        count, level = 0, 0.0
        for path in paths:
            for page in require_pages(path):
                values = page.upright(Polarity.VOIDS_BRIGHT).astype(np.float32)
                if not count:
                    first, level = values, float(np.median(values[::8, ::8]))
                    sums, squares = np.zeros((2, *first.shape), np.float32)
                    missing = np.zeros(first.shape, bool)
                if page.stretched:
                    raise InputError(f"{path}: does not hold the panel's counts; save raw frames")
                if values.shape != first.shape:
                    raise InputError(f"{path}: has another size than {paths[0]}")
                if abs(np.median(values[::8, ::8]) - level) > _ODD_FRAME * level + 2:
                    raise InputError(
                        f"{path}: is much brighter or darker than {paths[0]}; "
                        "take all the frames with the tube steady"
                    )
                count, change = count + 1, values - first
                sums += change
                squares += change * change
                missing |= False if page.missing is None else page.missing
        variance = (squares - sums * sums / count).clip(0) / max(1, count - 1)
        return cls(first + sums / count, np.sqrt(variance), missing, count)

    @property
    def faulty(self) -> BoolArray:
        """The pixels that flicker, or gave no data."""
        usual = max(1, float(np.median(self.spread[::4, ::4])))
        # The spread of two or three frames is itself so uncertain that it takes more to tell.
        return self.missing | (self.spread > _NOISY * usual * (2 if self.count < 4 else 1))


def measure_panel(dark: Stack, flat: Stack | None) -> Maps:
    """Work out offset, gain and bad pixels. Without a `flat`, the gain is left as it is."""
    offset = np.rint(dark.mean).astype(np.uint16)
    if flat is None:
        return Maps(offset, np.full_like(offset, UNIT_GAIN), BadPixels(dark.faulty))
    if flat.mean.shape != dark.mean.shape:
        raise InputError("the dark and the flat frames differ in size")
    response = flat.mean - dark.mean
    level, noise = (float(np.median(one[::4, ::4])) for one in (response, dark.spread))
    if level < _LEAST_SIGNAL * max(1, noise):
        raise InputError(
            "the flat frames are hardly brighter than the dark ones; they must be raw counts "
            "with the tube on, so check that --dark and --flat are not swapped"
        )
    highest = np.percentile(flat.mean[::4, ::4], 100 * (1 - _MOST_CLIPPED))
    if np.mean(flat.mean == highest) >= _MOST_CLIPPED > np.mean(flat.mean == highest - 1):
        raise InputError("the flat frames are burnt out; lower the exposure, or add a plate")
    relative, gain = response / _surroundings(response).clip(1), level / response.clip(1)
    bad = dark.faulty | flat.faulty | (relative < _RESPONSE[0]) | (relative > _RESPONSE[1])
    bad |= (gain < _GAIN[0]) | (gain > _GAIN[1])
    bad |= dark.mean - _surroundings(dark.mean) > _HOT_SHARE * level
    if bad.mean() > _MOST_BAD:
        raise InputError(
            f"{bad.mean():.0%} of the pixels seem bad; take the flat frames with nothing in the "
            "beam, and with the collimator open"
        )
    steps = np.rint(np.where(bad, 1, gain) * UNIT_GAIN).astype(np.uint16)
    return Maps(offset, steps, BadPixels(bad))


def _surroundings(values: FloatArray) -> FloatArray:
    """Give a median over about 20 pixels each way, which a cluster does not move."""
    coarse = cv2.medianBlur(np.ascontiguousarray(cv2.medianBlur(values, 5)[2::8, 2::8]), 5)
    return np.asarray(cv2.resize(coarse, values.shape[::-1]), np.float32)
