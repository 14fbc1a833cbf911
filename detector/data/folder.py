"""A folder of labelled radiographs, as a supply of crops to train on."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import FloatArray, Pixels, Shape
from detector.choices import Polarity
from detector.data.voc import find_labels, read_labels
from detector.errors import InputError, InspectionError
from detector.images import read_image, require_images
from detector.labels import Example, Flaw

_ON_A_FLAW = 0.7  # flaws fill so little of a frame that blind crops would seldom hold one
_LEAST_SHOWN = 0.15


def read_example(path: Path, polarity: Polarity = Polarity.VOIDS_BRIGHT) -> Example:
    """Read an image and its labels."""
    flaws = read_labels(labels := find_labels(path))
    try:
        pixels = read_image(path)
    except InspectionError as error:
        raise InputError(f"{path}: {error}") from error
    for number, flaw in enumerate(flaws, start=1):
        if (flaw.xyxy[:2] >= pixels.shape[::-1]).any() or (flaw.xyxy[2:] <= 0).any():
            raise InputError(f"{labels}: object {number} lies outside the image")
    return Example(~pixels if polarity is Polarity.VOIDS_DARK else pixels, flaws)


class LabelledFolder:
    """Holds every image in memory, and draws crops that are turned, mirrored and scaled."""

    def __init__(self, folder: Path, polarity: Polarity) -> None:
        self._examples = [read_example(path, polarity) for path in require_images(folder)]
        self.classes = tuple(sorted({flaw.name for one in self._examples for flaw in one.flaws}))
        self.description = f"{len(self._examples)} labelled images in {folder.resolve().name}"
        if not self.classes:
            raise InputError(f"{folder}: no image has a labelled flaw, so there is none to learn")

    def draw(self, rng: Generator, shape: Shape) -> Example:
        example = self._examples[rng.integers(len(self._examples))]
        size, crop = np.array(example.pixels.shape[::-1]), np.array(shape[::-1])
        turn = np.eye(2)[rng.permutation(2)] * rng.choice([-1, 1], 2) * rng.uniform(0.8, 1.25)
        reach = np.abs(np.linalg.solve(turn, crop / 2))
        centre = rng.uniform(0, size)
        if example.flaws and rng.random() < _ON_A_FLAW:
            flaw = example.flaws[rng.integers(len(example.flaws))]
            centre = flaw.anchors_xy[0] + rng.uniform(-0.8, 0.8, 2) * reach
        # Stay inside the image; where it is smaller than the crop, its edge pixels fill the rest.
        reach = np.minimum(reach, size / 2)
        shift = crop / 2 - turn @ centre.clip(reach, size - reach)
        # OpenCV puts a pixel's centre at whole numbers; boxes put its corner there.
        matrix = np.column_stack([turn, shift + turn @ [0.5, 0.5] - 0.5])
        pixels = cv2.warpAffine(
            example.pixels, matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE
        )
        moved = (_move(flaw, turn, shift, shape) for flaw in example.flaws)
        return Example(cast("Pixels", pixels), [flaw for flaw in moved if flaw])


def _move(flaw: Flaw, turn: FloatArray, shift: FloatArray, shape: Shape) -> Flaw | None:
    corners = np.sort(flaw.xyxy.reshape(2, 2) @ turn.T + shift, axis=0)
    shown = corners.clip(0, shape[::-1])
    if np.ptp(shown, axis=0).prod() < _LEAST_SHOWN * np.ptp(corners, axis=0).prod():
        return None
    return Flaw.from_box(flaw.name, shown.ravel().astype(np.float32))
