"""Virtual flaws in real radiographs of good parts."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from detector.arrays import Pixels, Shape
from detector.labels import Example, Examples
from detector.segmentation import relief
from detector.synthesis.fields import blur, log_uniform
from detector.synthesis.flaws import scatter
from detector.synthesis.implant import FAINT, Picture, implant
from detector.synthesis.kinds import Kind, names_of
from detector.synthesis.simulator import flaw_count
from detector.synthesis.sites import Anywhere


class VirtualFlaws:
    """Crops of good parts, with flaws put in."""

    outlined = True

    def __init__(self, crops: Examples, images: Sequence[Pixels], kinds: tuple[Kind, ...]) -> None:
        """The `crops` are cut from the `images`."""
        self.classes, self._crops, self._kinds = names_of(kinds), crops, kinds
        self._black = float(min(image.min() for image in images))
        self._white = float(max(image.max() for image in images))
        ranges = np.array([np.percentile(image[::4, ::4], [3, 90]) + 1 for image in images])
        self._contrast = min(0.6, float(np.median(np.log(ranges[:, 1] / ranges[:, 0]))))

    def draw(self, rng: Generator, shape: Shape) -> Example:
        return self.spoil(rng, self._crops.draw(rng, shape).pixels)

    def spoil(self, rng: Generator, pixels: Pixels) -> Example:
        """Put a few flaws into a copy of a good picture."""
        black, white = self._black, self._white
        picture = Picture(pixels.astype(np.float32), black, white, 1, self._contrast)
        smooth, margin = blur(picture.values, 1.5), 0.01 * (white - black)
        sites = Anywhere(picture.values, (black + margin < smooth) & (smooth < white - margin))
        # The panel's unsharpness is not known, so the network must not come to rely on one.
        unsharpness = log_uniform(rng, 0.6, 2)
        imprints = scatter(rng, self._kinds, sites, pixels.shape, flaw_count(rng), unsharpness)
        flaws = implant(rng, picture, imprints, FAINT)
        return Example(np.rint(picture.values.clip(black, white)).astype(pixels.dtype), flaws)


def erase(pixels: Pixels, boxes_xyxy: Sequence[Sequence[float]]) -> Pixels:
    """Level small spots with their surroundings, and leave the noise on them."""
    if not boxes_xyxy:
        return pixels
    values = pixels.astype(np.float32)
    for x1, y1, x2, y2 in boxes_xyxy:
        side = 2 * math.ceil(min(x2 - x1, y2 - y1) / 2) + 7
        left, top = max(0, int(x1) - side), max(0, int(y1) - side)
        patch = values[top : int(y2) + side, left : int(x2) + side]
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        inside = np.zeros_like(patch)
        inside[max(0, int(y1) - top - 3) :, max(0, int(x1) - left - 3) :] = 1
        inside[int(y2) - top + 4 :] = inside[:, int(x2) - left + 4 :] = 0
        smooth, inside = blur(patch, 1.2), blur(inside, 1)
        bright, dark = (relief(one, disc) * inside for one in (smooth, -smooth))
        patch -= bright if bright.sum() >= dark.sum() else -dark
    levelled: Pixels = np.rint(values.clip(0, np.iinfo(pixels.dtype).max)).astype(pixels.dtype)
    return levelled
