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
from detector.data.augmentation import Augmentation, add_specks, factor, retone
from detector.labels import Example, Flaw
from detector.models.card import Padding

_ON_A_FLAW = 0.7  # flaws fill so little of a large frame that blind crops would seldom hold one
_NATIVE = 0.3  # share of crops that are not resampled, which would soften the noise
_OVER_A_SPECK_PX = 8
_LEAST_SHOWN = 0.15
_OVERHANG_PX = 24  # the network must learn the padding that it will meet beyond a frame


class Crops:
    """Draws windows at random places, so that it is a sliding window with every stride at once."""

    outlined = False

    def __init__(
        self,
        examples: Sequence[Example],
        classes: tuple[str, ...],
        how: Augmentation,
        *,
        resize: bool = False,
        padding: Padding = "flat",
    ) -> None:
        """With `resize`, each image is first scaled to fit the window."""
        self.classes, self._examples, self._how, self._resize = classes, examples, how, resize
        self._border = cv2.BORDER_CONSTANT if padding == "flat" else cv2.BORDER_REFLECT
        sides = [f.longer_side_px for one in examples for f in one.flaws]
        self._has_room_for_specks = (
            not resize and np.percentile(sides or np.inf, 5, method="lower") >= _OVER_A_SPECK_PX
        )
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
        if self._has_room_for_specks and rng.random() < self._how.specks:
            add_specks(rng, pixels)
        return Example(pixels, flaws)

    def _piece(self, rng: Generator, shape: Shape, xyxy: tuple[int, int, int, int]) -> Example:
        """Fill a rectangle of the crop from one image. The boxes are in the crop's pixels."""
        number, how = int(rng.integers(len(self._examples))), self._how
        example = self._examples[number]
        size, room = np.array(example.pixels.shape[::-1]), np.subtract(xyxy[2:], xyxy[:2])
        native = not self._resize and rng.random() < _NATIVE
        scale = factor(rng, how.scale) * (max(shape) / size.max() if self._resize else 1)
        angle = math.radians(how.turn_deg) * rng.uniform(-1, 1)
        cos, sin = (1, 0) if native else (scale * math.cos(angle), scale * math.sin(angle))
        mirror = np.where(rng.random(2) < (how.mirror_sideways, how.mirror_upright), -1, 1)
        turn = np.eye(2)[:: -1 if rng.random() < how.transpose else 1] * mirror
        turn = turn @ [[cos, -sin], [sin, cos]]

        reach = np.abs(np.linalg.inv(turn)) @ (room / 2)
        centre = rng.uniform(0, size)
        if example.flaws and rng.random() < _ON_A_FLAW:
            flaw = example.flaws[rng.integers(len(example.flaws))]
            centre = rng.choice(flaw.anchors_xy) + rng.uniform(-0.8, 0.8, 2) * reach
        slack = np.abs(size / 2 - reach) + rng.uniform(0, _OVERHANG_PX) * (size > 3 * reach)
        shift = room / 2 - turn @ centre.clip(size / 2 - slack, size / 2 + slack)
        shift = shift.round() if native else shift
        # OpenCV puts a pixel's centre at whole numbers; boxes put its corner there.
        matrix = np.column_stack([turn, shift + turn @ [0.5, 0.5] - 0.5])
        pixels: NDArray[Any] = cv2.warpAffine(
            example.pixels,
            matrix,
            room.tolist(),
            borderMode=self._border,
            borderValue=self._means[number],
        )
        moved = (_move(flaw, turn, shift + xyxy[:2], xyxy) for flaw in example.flaws)
        return Example(pixels, [flaw for flaw in moved if flaw])


def _move(
    flaw: Flaw, turn: NDArray[Any], shift: NDArray[Any], bounds: tuple[int, int, int, int]
) -> Flaw | None:
    corners = flaw.pieces_xyxy[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] @ turn.T + shift
    whole = np.hstack([corners.min(axis=1), corners.max(axis=1)], dtype=np.float32)
    shown = whole.clip(bounds[:2] * 2, bounds[2:] * 2, dtype=np.float32)
    if len(whole) > 1:
        anchors = (flaw.anchors_xy @ turn.T + shift).astype(np.float32)
        kept = ((bounds[:2] <= anchors) & (anchors <= bounds[2:])).all(axis=1)
        return Flaw(flaw.name, shown[kept], anchors[kept]) if kept.any() else None
    area, whole_area = (np.prod(box[0, 2:] - box[0, :2]) for box in (shown, whole))
    room = (bounds[2] - bounds[0]) * (bounds[3] - bounds[1])
    # A flaw must still be labelled where it fills much of a mosaic's tile.
    if area < _LEAST_SHOWN * min(whole_area, room / 4):
        return None
    return Flaw.from_box(flaw.name, shown[0])
