"""Putting flaws into a picture, simulated or real, each strong enough to be seen where it lies."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import BoolArray, FloatArray
from detector.labels import Flaw
from detector.synthesis.fields import blur
from detector.synthesis.flaws import Imprint

FAINT, CLEAR = 4.0, 9.0
"""Times the unevenness around a flaw: the limit of sight, and what nobody would miss."""

_ANGLES = np.linspace(0, np.pi, 8, endpoint=False)
_CURVATURES = np.stack([np.cos(_ANGLES) ** 2, np.sin(2 * _ANGLES), np.sin(_ANGLES) ** 2])


@dataclass(frozen=True)
class Picture:
    """A radiograph in floats. Values beyond black and white will be lost when it is stored."""

    values: FloatArray
    black: float
    white: float
    step: float
    """What one count will be."""
    contrast: float
    """The attenuation of a weld's cap or a casting's wall, which bounds that of a flaw."""


def implant(
    rng: Generator, picture: Picture, imprints: Iterable[Imprint], faintest: float
) -> list[Flaw]:
    """Change the picture by Beer and Lambert's law, and return the flaws that found room in it."""
    sound, flaws = picture.values.clip(picture.black, picture.white), []
    for imprint in imprints:
        around, inside, depth = sound[imprint.window], imprint.inside, imprint.depth
        usable = (picture.black < around) & (around < picture.white)
        if usable[inside].mean() < 0.35:
            continue
        level, area = float(around[inside].mean()), np.count_nonzero(inside)
        noise = math.hypot(_noise(around, usable), 0.1 * picture.step) / min(4, (area / 50) ** 0.35)
        span = level * picture.contrast
        least = max(
            1.3 * faintest * noise,
            min(faintest * _masking(around, imprint), 0.18 * faintest * span),
            imprint.kind.least_depth * span,
        )
        most = max(
            1.7 * least, span * min(imprint.kind.most_depth, 0.3 + imprint.half_width_px / 7)
        )
        amplitude = least * (most / least) ** (rng.random() ** 1.3)
        lost = math.log1p(amplitude / level) * (-1 if imprint.kind.dense else 1)
        flawed = picture.values[imprint.window] * np.exp(lost * depth)
        change = np.abs(flawed.clip(picture.black, picture.white) - around)
        shown = float((change * depth).sum() / np.square(depth).sum())
        if shown > 0.6 * least:
            picture.values[imprint.window] = flawed
            flaws.append(imprint.label(shown / noise))
    return flaws


def _noise(around: FloatArray, usable: BoolArray) -> float:
    """Measure the noise at the scale of a small pore, from the quieter pixels, to omit edges."""
    middle = tuple(slice(max(0, side // 2 - 40), side // 2 + 40) for side in around.shape)
    near = middle if usable[middle].mean() > 0.2 else np.s_[:, :]
    sizes = np.abs(blur(around[near], 1) - blur(around[near], 2))[usable[near]]
    return float(np.partition(sizes, len(sizes) // 3)[len(sizes) // 3]) / 0.43


def _masking(around: FloatArray, imprint: Imprint) -> float:
    """Return the contrast at which a flaw curves the picture as much as noise and relief do.

    The eye picks the best direction: along an edge for a pore on it, and across for a crack.
    """
    width_px = imprint.half_width_px * (0.4 if imprint.kind.sponge or imprint.kind.ring else 1)
    shrink = min(max(1.0, width_px / 2.2), min(around.shape) / 6)
    size = [round(side / shrink) for side in around.shape[::-1]]
    sound, depth = (
        np.asarray(cv2.resize(one, size, interpolation=cv2.INTER_AREA), np.float32)
        for one in (around, imprint.depth)
    )
    near = blur(depth, 4)
    near[[0, 1, -2, -1]] = near[:, [0, 1, -2, -1]] = 1e-9  # the filters are blind at the border
    ratios = _curvature(sound, near) / (_curvature(depth, np.square(depth)) + 1e-12)
    # A long flaw is seen along its length, which averages more of the noise away.
    elongation = np.count_nonzero(imprint.inside) / (math.pi * imprint.half_width_px**2)
    return math.sqrt(max(0, ratios.min())) / min(1.6, max(1.0, elongation) ** 0.2)


def _curvature(image: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the mean square of the second derivative in eight directions."""
    smooth = blur(image, 1.2)
    orders = (2, 0), (1, 1), (0, 2)
    parts = np.stack([cv2.Sobel(smooth, -1, x, y) for x, y in orders]).reshape(3, -1)
    products = (parts * weights.ravel()) @ parts.T / weights.sum()
    squares: FloatArray = (_CURVATURES * (products @ _CURVATURES)).sum(axis=0)
    return squares
