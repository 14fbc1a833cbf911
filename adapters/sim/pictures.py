"""Plain welds whose verdicts under one recipe are beyond doubt, and quick to draw."""

from enum import StrEnum

import cv2
import numpy as np

from detector.arrays import Pixels, Shape

RECIPE = """name = "{name}"
number = {number}

[[rules]]
classes = ["porosity", "slag_inclusion", "crack", "lack_of_fusion", "lack_of_penetration"]
max_length = "{length_px} px"
review_band = "30 %"
"""
STRICT_PX = 12


class Truth(StrEnum):
    """What is on the conveyor."""

    SOUND = "sound"
    BORDERLINE = "borderline"
    FLAWED = "flawed"
    TUBE_OFF = "tube off"
    UNSEEN = "unseen"
    """Its frame never comes."""


_RADII_PX = {Truth.BORDERLINE: STRICT_PX // 2, Truth.FLAWED: STRICT_PX}


def picture(rng: np.random.Generator, truth: Truth, shape: Shape = (192, 256)) -> Pixels:
    """Draw a frame, with noise of its own."""
    across = np.abs(np.arange(shape[0], dtype=np.float32)[:, None] - shape[0] / 2)
    counts = 40_000 + 5000 * np.tanh((across - shape[0] / 4) / 6)
    pore = np.zeros(shape, np.float32)
    if truth in _RADII_PX:
        cv2.circle(pore, (shape[1] // 2, shape[0] // 2), _RADII_PX[truth], (1,), cv2.FILLED)
    counts = (
        counts + 1200 * cv2.GaussianBlur(pore, (0, 0), 1)
        if truth is not Truth.TUBE_OFF
        else 500 + pore
    )
    noisy: Pixels = (counts + 60 * rng.standard_normal(shape, np.float32)).astype(np.uint16)
    return noisy
