"""Telling radiographs of welds from those of castings."""

from collections.abc import Sequence

import cv2
import numpy as np

from detector.arrays import Pixels
from detector.synthesis.fields import blur
from detector.synthesis.simulator import SIMULATORS, Simulator

_PARALLEL, _BAND_SHARE, _MOST_BLACK = 0.7, 0.5, 0.03


def likest_simulator(images: Sequence[Pixels]) -> Simulator:
    """Take the pictures for welds if most show one dark, straight band, and else for castings."""
    seams = [_shows_a_seam(image) for image in images[:: 1 + len(images) // 40]]
    return SIMULATORS["weld" if np.mean(seams) > 0.5 else "casting"]


def _shows_a_seam(pixels: Pixels) -> bool:
    shrink = 64 / min(pixels.shape)
    small = cv2.resize(pixels.astype(np.float32), None, None, shrink, shrink, cv2.INTER_AREA)
    inner = blur(np.asarray(small[3:-3, 3:-3], np.float32), 1.5)
    dy, dx = np.gradient(inner)
    doubled = np.square(dx + 1j * dy)  # so that opposite slopes agree
    if np.abs(doubled.sum()) <= _PARALLEL * np.abs(doubled).sum():
        return False
    angle, (ys, xs) = np.angle(doubled.sum()) / 2, np.indices(inner.shape)
    across = (xs * np.cos(angle) + ys * np.sin(angle)).ravel()
    steps = (across - across.min()).astype(int)
    profile = np.bincount(steps, inner.ravel()) / np.bincount(steps).clip(1)
    # The rim of a wheel is a band too, but it is lopsided, or too thick for the beam.
    depth = min(profile[0], profile[-1]) - profile.min()
    some = pixels[::4, ::4]
    black = np.mean(some == np.percentile(some, 1, method="lower"))
    return bool(depth > _BAND_SHARE * np.ptp(profile) and black < _MOST_BLACK)
