"""Labelled images as an endless supply of augmented crops."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from detector.arrays import Shape
from detector.data.augmentation import Augmentation, factor, retone
from detector.labels import Example, Flaw

_ON_A_FLAW = 0.7  # flaws fill so little of a large frame that blind crops would seldom hold one
_LEAST_SHOWN = 0.15
_OVERHANG_PX = 24  # the network must learn the padding that it will meet beyond a frame


class Crops:
    """Draws windows at random places, so that it is a sliding window with every stride at once."""

    simulated = False

    def __init__(
        self,
        examples: Sequence[Example],
        classes: tuple[str, ...],
        how: Augmentation,
        *,
        resize: bool = False,
    ) -> None:
        """With `resize`, each image is first scaled to fit the window."""
        self.classes, self._examples, self._how, self._resize = classes, examples, how, resize
        self._means = [float(example.pixels[::4, ::4].mean()) for example in examples]

    def windows_to_cover(self, side: int) -> int:
        """Count the crops that make one epoch."""
        shapes = (example.pixels.shape for example in self._examples)
        return sum(1 if self._resize else math.ceil(h * w / side**2) for h, w in shapes)

    def draw(self, rng: Generator, shape: Shape) -> Example:
        xs, ys = [0, shape[1]], [0, shape[0]]
        if rng.random() < self._how.mosaic:
            for cuts in (xs, ys):
                cuts.insert(1, round(cuts[1] * rng.uniform(0.25, 0.75)))
        pixels, flaws = np.empty(shape, np.uint16), []
        for (left, right), (top, bottom) in itertools.product(*map(itertools.pairwise, (xs, ys))):
            piece = self._piece(rng, shape, (left, top, right, bottom))
            pixels[top:bottom, left:right] = retone(rng, piece.pixels, self._how)
            flaws += piece.flaws
        return Example(pixels, flaws)

    def _piece(self, rng: Generator, shape: Shape, xyxy: tuple[int, int, int, int]) -> Example:
        """Fill a rectangle of the crop from one image. The boxes are in the crop's pixels."""
        number, how = int(rng.integers(len(self._examples))), self._how
        example = self._examples[number]
        size, room = np.array(example.pixels.shape[::-1]), np.subtract(xyxy[2:], xyxy[:2])
        scale = factor(rng, how.scale) * (max(shape) / size.max() if self._resize else 1)
        mirror = np.where(rng.random(2) < (how.mirror_sideways, how.mirror_upright), -1, 1)
        turn = np.eye(2)[:: -1 if rng.random() < how.transpose else 1] * mirror * scale

        reach = np.abs(np.linalg.solve(turn, room / 2))
        centre = rng.uniform(0, size)
        if example.flaws and rng.random() < _ON_A_FLAW:
            flaw = example.flaws[rng.integers(len(example.flaws))]
            centre = flaw.anchors_xy[0] + rng.uniform(-0.8, 0.8, 2) * reach
        slack = np.abs(size / 2 - reach) + rng.uniform(0, _OVERHANG_PX) * (size > 3 * reach)
        shift = room / 2 - turn @ centre.clip(size / 2 - slack, size / 2 + slack)
        # OpenCV puts a pixel's centre at whole numbers; boxes put its corner there.
        matrix = np.column_stack([turn, shift + turn @ [0.5, 0.5] - 0.5])
        pixels: NDArray[Any] = cv2.warpAffine(
            example.pixels, matrix, room.tolist(), borderValue=self._means[number]
        )
        moved = (_move(flaw, turn, shift + xyxy[:2], xyxy) for flaw in example.flaws)
        return Example(pixels, [flaw for flaw in moved if flaw])


def _move(
    flaw: Flaw, turn: NDArray[Any], shift: NDArray[Any], bounds: tuple[int, int, int, int]
) -> Flaw | None:
    corners = np.sort(flaw.pieces_xyxy.reshape(2, 2) @ turn.T + shift, axis=0)
    shown = corners.clip(bounds[:2], bounds[2:])
    (width, height), (whole_width, whole_height) = shown[1] - shown[0], corners[1] - corners[0]
    room = (bounds[2] - bounds[0]) * (bounds[3] - bounds[1])
    # A flaw far larger than the crop must still be labelled where it fills much of it.
    if width * height < _LEAST_SHOWN * min(whole_width * whole_height, room / 4):
        return None
    return Flaw.from_box(flaw.name, shown.ravel().astype(np.float32))
