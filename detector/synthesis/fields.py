"""Random numbers, curves and textures that the scenes are made of."""

import math
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Shape


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number for which every doubling is equally likely."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def blur(image: FloatArray, sigma_px: float, stretch: float = 1.0) -> FloatArray:
    """Blur with a Gaussian that is `stretch` times as wide as it is tall."""
    return cast("FloatArray", cv2.GaussianBlur(image, (0, 0), sigma_px * stretch, None, sigma_px))


def wave(rng: Generator, length_px: float, at_px: FloatArray) -> FloatArray:
    """Evaluate a smooth random curve of about unit size that changes over `length_px`."""
    steps = 16
    position = (at_px - at_px.min()) * (steps / length_px)
    knots = rng.standard_normal((1, int(position.max()) // steps + 4), np.float32)
    curve = cv2.resize(knots, None, fx=steps, fy=1, interpolation=cv2.INTER_CUBIC)
    return look_up(np.asarray(curve[0], np.float32), position + steps)


def look_up(table: FloatArray, positions: FloatArray) -> FloatArray:
    """Interpolate in a table at each pixel's position, several times faster than numpy does."""
    values = cv2.remap(table[None], positions, np.zeros_like(positions), cv2.INTER_LINEAR)
    return cast("FloatArray", values)


def texture(rng: Generator, length_px: float, shape: Shape) -> FloatArray:
    """Make a smooth random surface of about unit size that changes over `length_px`."""
    height, width = shape
    knots = rng.standard_normal([int(side / length_px) + 2 for side in shape], np.float32)
    if length_px > 32:  # spares enlarging far beyond the image
        return cast("FloatArray", cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC))
    surface = cv2.resize(knots, None, fx=length_px, fy=length_px, interpolation=cv2.INTER_CUBIC)
    return cast("FloatArray", surface[:height, :width])


def axes(
    xs: FloatArray, ys: FloatArray, origin_xy: tuple[float, float], angle: float
) -> tuple[FloatArray, FloatArray]:
    """Give each pixel its distance along and across a line."""
    dx, dy = xs[None, :] - float(origin_xy[0]), ys[:, None] - float(origin_xy[1])
    cos, sin = math.cos(angle), math.sin(angle)
    return dx * cos + dy * sin, dy * cos - dx * sin


def centres(start: int, stop: int) -> FloatArray:
    """Return the coordinates of the centres of a run of pixels."""
    return np.arange(start, stop, dtype=np.float32) + 0.5
