"""A spherical void of a stated size, by Beer and Lambert's law alone."""

import numpy as np

from detector.arrays import DoubleArray, Pixels
from detector.synthesis.fields import blur

_UNSHARPNESS_PX = 1.0


def with_sphere(
    pixels: Pixels, centre_xy: DoubleArray, diameter_px: float, attenuation_per_px: float
) -> Pixels:
    """Put one into a copy of a picture whose voids are bright."""
    reach = diameter_px / 2 + 4 * _UNSHARPNESS_PX
    left, top = np.maximum(0, centre_xy - reach).astype(int)
    right, bottom = np.minimum(pixels.shape[::-1], centre_xy + reach + 1).astype(int)
    y, x = np.mgrid[top:bottom, left:right] + 0.5
    inside = diameter_px**2 / 4 - (x - centre_xy[0]) ** 2 - (y - centre_xy[1]) ** 2
    chords = blur(2 * np.sqrt(inside.clip(0), dtype=np.float32), _UNSHARPNESS_PX)
    window = (spoilt := pixels.copy())[top:bottom, left:right]
    window[:] = np.rint(window * np.exp(attenuation_per_px * chords)).clip(
        0, np.iinfo(pixels.dtype).max
    )
    return spoilt
