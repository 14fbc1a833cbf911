"""Part of a frame that was never filled: one value, up to an edge that no shadow could have."""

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
_EVEN = 0.01  # share of the frame's range by which a mask may vary


def find_cut(pixels: Pixels) -> tuple[int, int] | None:
    """Give a point on the edge of such a patch. A mask on two opposite sides is none."""
    height, width = pixels.shape
    columns = cv2.resize(pixels, (_LINES, height), interpolation=cv2.INTER_NEAREST)
    if cut := _cut_along_a_row(pixels, columns):
        return cut
    rows = cv2.resize(pixels, (width, _LINES), interpolation=cv2.INTER_NEAREST)
    cut = _cut_along_a_row(pixels.T, cv2.transpose(rows))
    return cut and (cut[1], cut[0])


def _cut_along_a_row(pixels: Pixels, lines: cv2.typing.MatLike) -> tuple[int, int] | None:
    """Find suspects in a few columns, and check each on all its pixels."""
    patch = np.ones((_DEEP_PX, _WIDE_LINES), np.uint8)
    flat = cv2.compare(cv2.erode(lines, patch), cv2.dilate(lines, patch), cv2.CMP_EQ)
    if not cv2.countNonZero(flat):
        return None
    low, high, *_ = cv2.minMaxLoc(lines)
    steps = cv2.erode(cv2.absdiff(lines[1:], lines[:-1]), patch[:1])
    near_flat = cv2.dilate(flat, np.ones((2 * (_RINGING_PX + _DEEP_PX), 1), np.uint8))[1:]
    suspect = (steps > _STEP * (high - low)) & (near_flat > 0)
    margin, side = max(_DEEP_PX, round(_MARGIN * len(lines))), round(_MARGIN * _LINES) + 1
    suspect[:margin] = suspect[-margin:] = suspect[:, :side] = suspect[:, -side:] = False
    # An edge that is no cut spreads over several rows, and is a suspect in each.
    suspect[2:-2] &= steps[2:-2] // 2 > np.maximum(steps[1:-3], steps[3:-1])
    cuts: dict[int, int] = {}
    for row, line in np.argwhere(suspect).tolist():
        x = line * pixels.shape[1] // _LINES
        if row + 1 not in cuts and _is_cut(pixels, row + 1, x):
            cuts[row + 1] = x
    if len(cuts) == 2:
        outside = np.vstack([lines[margin : min(cuts)], lines[max(cuts) : -margin]])
        if outside.size and outside.std() < _EVEN * (high - low):
            return None
    return next(((x, y) for y, x in cuts.items()), None)


def _is_cut(pixels: Pixels, y: int, x: int) -> bool:
    reach = max(pixels.shape[1] // _LINES, _LEAST_PX)
    around = pixels[y - 3 : y + 3, max(0, x - reach) : x + reach + 1].astype(np.float32)
    before, just_before, step, just_after, after = np.abs(np.diff(around.mean(axis=1))).tolist()
    unevenness = min(float(around[:3].std()), float(around[3:].std()))
    return bool(step > _ABRUPT * max(before, just_before, just_after, after, unevenness))
