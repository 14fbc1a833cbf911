"""Part of a frame that was never filled: one value, up to an edge that no shadow could have."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from detector.arrays import Pixels

_LINES = 48  # that are followed across the frame, each way
_DEEP_PX, _WIDE_LINES = 4, 3  # the smallest patch that is found
_MARGIN = 0.03  # share of each side that is often masked
_STEP = 0.05  # a cut's least share of the frame's range
_ABRUPT = 6  # its least ratio to the steps beside it, which unsharpness would raise
_RINGING_PX = 8  # JPEG spoils the flatness of the block that the edge lies in
_LEAST_PX = 24
_EVEN = 0.1  # share of the frame's range by which a mask may vary
_DEAD = 0.1  # share of the brightest, under which a pixel has had no radiation
_COMB = 4
_PATCH = np.ones((_WIDE_LINES, _DEEP_PX), np.uint8)
_NEAR = np.ones((1, 2 * (_RINGING_PX + _DEEP_PX)), np.uint8)


class Cut(NamedTuple):
    """A point on the edge of such a patch, and the patch's value."""

    x: int
    y: int
    fill: int


def find_cuts(pixels: Pixels) -> Iterator[Cut]:
    """Look along the rows, and then the columns. A mask on two opposite sides is no cut."""
    height, width = pixels.shape
    columns = cv2.resize(pixels, (_LINES, height), interpolation=cv2.INTER_NEAREST)
    yield from _cuts_along_rows(pixels, cv2.transpose(columns))
    rows = cv2.resize(pixels, (width, _LINES), interpolation=cv2.INTER_NEAREST)
    yield from (Cut(x, y, fill) for y, x, fill in _cuts_along_rows(pixels.T, rows))


def _cuts_along_rows(pixels: Pixels, lines: cv2.typing.MatLike) -> list[Cut]:
    """Find suspects in a few columns, and check each on all its pixels.

    Each column is a row of `lines`, on which OpenCV is several times as fast.
    """
    length, (low, high, *_) = len(pixels), cv2.minMaxLoc(lines)
    steps = cv2.absdiff(lines[:, 1:], lines[:, :-1])
    if (usual := cv2.mean(steps)[0]) > (high - low) / 8 and (
        usual > _COMB * cv2.mean(cv2.absdiff(lines[:, 2:], lines[:, :-2]))[0]
    ):
        return [Cut(pixels.shape[1] // 2, length // 2, round(low))]  # every other row is lost
    steps = cv2.erode(steps, _PATCH[:, :1])
    margin, side = max(_DEEP_PX, round(_MARGIN * length)), round(_MARGIN * _LINES) + 1
    suspect = steps > math.floor(_STEP * (high - low))
    suspect[:, :margin] = suspect[:, -margin:] = suspect[:side] = suspect[-side:] = False
    # An edge that is no cut spreads over several rows, and is a suspect in each.
    suspect[:, 2:-2] &= steps[:, 2:-2] // 2 > np.maximum(steps[:, 1:-3], steps[:, 3:-1])
    if not suspect.any():
        return []
    highest = cv2.dilate(lines, _PATCH)
    flat = cv2.erode(lines, _PATCH) == highest
    flat |= highest < math.ceil(_DEAD * high)  # a dead tile still shows its amplifiers' noise
    suspect &= cv2.dilate(flat.view(np.uint8), _NEAR)[:, 1:] > 0
    line_of, row_of = np.divmod(suspect.ravel().nonzero()[0], length - 1)
    places = sorted(zip(row_of.tolist(), line_of.tolist(), strict=True))
    cuts = [
        cut
        for row, line in places
        if (cut := _cut_at(pixels, line * pixels.shape[1] // _LINES, row + 1))
    ]
    rows = sorted({cut.y - margin for cut in cuts})
    masked = len(rows) == 2 and _is_masked(lines.T[margin:-margin], rows[0], rows[1], high - low)
    return [] if masked else cuts


def _is_masked(lines: cv2.typing.MatLike, first: int, after: int, contrast: float) -> bool:
    """Whether two cuts frame the picture, or else are the sides of a bead that was drawn sharp."""
    outside, inside = np.vstack([lines[:first], lines[after:]]), lines[first:after]
    if not outside.size or np.ptp(np.percentile(outside, [5, 95])) > _EVEN * contrast / 3:
        return False
    if len(inside) >= len(lines) / 2 and abs(first + after - len(lines)) <= len(lines) / 8:
        return True
    sides_are_even = max(inside[0].std(), inside[-1].std()) < _EVEN * contrast
    return bool(sides_are_even and _DEAD < inside[[0, -1]].mean() / max(1, outside.mean()) < 1)


def _cut_at(pixels: Pixels, x: int, y: int) -> Cut | None:
    reach = max(pixels.shape[1] // _LINES, _LEAST_PX)
    around = pixels[y - 3 : y + 3, max(0, x - reach) : x + reach + 1].astype(np.float32)
    before, just_before, step, just_after, after = np.abs(np.diff(around.mean(axis=1))).tolist()
    if step <= _ABRUPT * max(before, just_before, just_after, after):
        return None
    even = min(around[:3], around[3:], key=np.std)
    return Cut(x, y, round(float(even.mean()))) if step > _ABRUPT * even.std() else None
