"""How training crops are varied, and the changes of tone."""

from typing import Annotated

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import Field

from detector.arrays import Pixels
from detector.schema import Schema

Chance = Annotated[float, Field(ge=0, le=1)]
Factor = Annotated[float, Field(ge=1, le=4)]


class Augmentation(Schema):
    """Chances are for each crop. A factor f gives changes between 1/f and f."""

    mirror_sideways: Chance = 0.5
    mirror_upright: Chance = 0.5
    transpose: Chance = 0.5
    scale: Factor = 1.25
    turn_deg: float = Field(0.0, ge=0, le=180)
    """The most that a picture is turned. A box grows to hold its turned corners."""
    mosaic: Chance = 0.0
    """Four images meet at a random point of the crop."""
    specks: Chance = 0.3
    """Hot and dead pixels, which a panel gains with age. Not where flaws are nearly as small."""
    equalise: Chance = 0.0
    gamma: Factor = 1.0
    brightness: Factor = 1.0
    noise: float = Field(0.0, ge=0, le=1)
    """The most that is added, as a share of the crop's own spread."""


def factor(rng: Generator, most: float) -> float:
    """Draw a factor between `1 / most` and `most`."""
    return float(most ** rng.uniform(-1, 1))


def retone(rng: Generator, pixels: Pixels, how: Augmentation) -> Pixels:
    """Change a crop's tones at its own bit depth."""
    equalise = rng.random() < how.equalise
    if not equalise and (how.gamma, how.brightness, how.noise) == (1, 1, 0):
        return pixels
    white = np.iinfo(pixels.dtype).max
    curve = np.linspace(0, 1, white + 1, dtype=np.float32)
    if equalise:
        curve[:] = np.bincount(pixels.ravel(), minlength=white + 1).cumsum() / pixels.size
    values = (curve ** factor(rng, how.gamma) * (white * factor(rng, how.brightness)))[pixels]
    if how.noise and rng.random() < 0.5:
        spread = float(cv2.meanStdDev(values)[1].item()) * rng.uniform(0, how.noise)
        values += spread * rng.standard_normal(values.shape, np.float32)
    retoned: Pixels = values.round().clip(0, white).astype(pixels.dtype)
    return retoned


def add_specks(rng: Generator, pixels: Pixels) -> None:
    """Spoil a few spots of up to 3x2 pixels, in place."""
    noise = np.abs(np.diff(pixels[::8].astype(np.float32))).mean() + 0.5
    for _ in range(rng.integers(1, 12)):
        (y, x), (height, width) = rng.integers(pixels.shape), rng.permutation([3, 2, 2, 1])[:2]
        patch = pixels[y : y + 7, x : x + 7]
        speck = np.zeros(patch.shape, np.float32)
        speck[2 : 2 + height, 2 : 2 + width] = noise * 15 * factor(rng, 4) * rng.choice([1, 1, -1])
        spoilt = patch + cv2.GaussianBlur(speck, (5, 5), rng.uniform(0.3, 0.9))
        patch[:] = spoilt.round().clip(0, np.iinfo(pixels.dtype).max)
