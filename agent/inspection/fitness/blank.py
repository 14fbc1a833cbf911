"""A frame that shows no part: the tube is off, the beam is empty, or all is burnt out."""

import functools
from collections.abc import Iterator

import cv2
import numpy as np

from agent.inspection.conditioning import Radiograph
from agent.values.verdicts import Cause, Reason
from detector.arrays import FloatArray, Pixels

_GRID, _SAMPLES = 16, 8  # blocks a side, and pixels a side that are read from each
_SIDE = _GRID * _SAMPLES
_MOTTLE = 0.7  # share of one pixel's noise by which blocks of pure noise differ
_ROUGH_SHADING = 0.05  # share of a beam's shading that a smooth surface fails to describe
_PATTERN_CONTRAST = 0.25  # of the level; a panel's own stripes and tiles stay under this
_DIM = 1 / 14  # of full scale
_ALL_BUT = 0.97
_SHUTTERED = 0.25  # share of the field's level, under which a corner lies outside it
_SURE = 3.5  # times the usual change between steps, which noise does not reach

_TUBE_OFF = Reason(Cause.TUBE_OFF, "the frame is dark and blank; check that the tube is on")
_BURNT_OUT = Reason(Cause.BURNT_OUT, "the frame is burnt out; check the exposure and the part")
_EMPTY_BEAM = Reason(
    Cause.EMPTY_BEAM, "the frame is blank, as in an empty beam; check the part and the tube"
)


def blankness(radiograph: Radiograph) -> Reason | None:
    """Say why a frame shows no part, if it does not."""
    pixels = radiograph.pixels
    sample = _nearest(pixels, _SIDE, _SIDE)
    calm = cv2.medianBlur(sample, 3)  # one hot pixel would lift its whole block
    blocks = np.asarray(cv2.resize(calm, (_GRID,) * 2, interpolation=cv2.INTER_AREA), np.float32)
    level, full = cv2.mean(blocks)[0], 256**pixels.itemsize - 1
    dim = level < _DIM * full
    darkest, brightest, *_ = cv2.minMaxLoc(sample)
    if np.count_nonzero(sample == brightest) > _ALL_BUT * sample.size:
        return _TUBE_OFF if dim else _BURNT_OUT
    if np.count_nonzero(sample == darkest) > _ALL_BUT * sample.size:
        return _TUBE_OFF
    detail, contrast = _spread(_without_shading(blocks)), _spread(blocks)
    apart = -(-_SIDE // min(pixels.shape))  # a small frame's pixels are each read several times
    if _is_bare_field(blocks, sample, apart):
        return _TUBE_OFF if dim else _EMPTY_BEAM
    counts = full - level if radiograph.inverted else level
    if not (dim or radiograph.stretched) and detail > _PATTERN_CONTRAST * counts:
        return None
    # What follows the rows or columns exactly may be the panel's own pattern.
    if detail > (least := max(_mottle(sample, apart), _ROUGH_SHADING * contrast)) and (
        _askew(blocks) > 2 * least
        or any(_is_shadow(lines, least) for lines in _lines_across(pixels))
        or ((not dim or contrast > _PATTERN_CONTRAST * level) and _is_drawn_band(sample))
    ):
        return None
    return _TUBE_OFF if dim else _EMPTY_BEAM


def _is_bare_field(blocks: FloatArray, sample: FloatArray, apart: int) -> bool:
    """Whether all that shows is the outline of a collimator or of an intensifier's screen."""
    top = np.sort(blocks, None)[-6]
    if blocks[:: _GRID - 1, :: _GRID - 1].max() > _SHUTTERED * top:
        return False
    lit = cv2.findNonZero((blocks > _SHUTTERED * top).view(np.uint8))
    if lit is None:
        return False
    field = cv2.fillConvexPoly(np.zeros(blocks.shape, np.uint8), cv2.convexHull(lit), (1,))
    inside = cv2.erode(field, np.ones((3, 3), np.uint8), borderValue=(0,)) > 0
    if (count := np.count_nonzero(inside)) < blocks.size / 6:
        return False
    y, x = np.argwhere(inside).T / _GRID - 0.5
    surfaces = np.transpose([x**i * y**j for i in range(5) for j in range(5 - i)])
    rest = blocks[inside] - surfaces @ np.linalg.lstsq(surfaces, blocks[inside])[0]
    (left, right), (upper, lower) = (
        np.percentile((one + 0.5) * _SIDE, [20, 80]).astype(int) for one in (x, y)
    )
    least = max(
        _mottle(sample[upper:lower, left:right], apart), _ROUGH_SHADING * np.ptp(blocks[inside])
    )
    return bool(np.ptp(np.sort(rest)[count // 40 : -1 - count // 40]) <= least + 1e-3 * top)


def _mottle(sample: FloatArray, apart: int) -> float:
    """Say by how much blocks of pure noise would differ."""
    differences = (np.abs(one[apart:, ::4] - one[:-apart, ::4]) for one in (sample, sample.T))
    return _MOTTLE * apart * max(map(_usual, differences))


def _askew(blocks: FloatArray) -> float:
    """Give the detail that neither stripes nor rows of tiles can explain."""
    rest = blocks - _mean_of_runs(_GRID) @ blocks - blocks @ _mean_of_runs(_GRID)
    tiled = (one - _mean_of_runs(_GRID // 4) @ one for one in (rest, rest.T))
    return min(_spread(_without_shading(one)) for one in (rest, *tiled))


@functools.cache
def _mean_of_runs(length: int) -> FloatArray:
    """Give the matrix that puts in each block's place the mean of the run that it lies in."""
    runs = np.arange(_GRID) // length
    return np.array((runs[:, None] == runs) / length, np.float32)


def _nearest(pixels: cv2.typing.MatLike, width: int, height: int) -> FloatArray:
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST).astype(np.float32)


def _spread(blocks: FloatArray) -> float:
    """Leave the extremes out, so that a cluster of bad pixels does not pass for a part."""
    ordered = np.sort(blocks, axis=None)
    return float(ordered[-6] - ordered[5])


def _without_shading(blocks: FloatArray) -> FloatArray:
    basis = _smooth_curves(_GRID)
    rest: FloatArray = blocks - basis @ (basis.T @ blocks @ basis) @ basis.T
    return rest


@functools.lru_cache(32)
def _smooth_curves(length: int) -> FloatArray:
    """Give an orthonormal basis for heel effect and vignetting along a line."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), 5)).Q.astype(np.float32)


def _usual(differences: FloatArray) -> float:
    """Average, without the edges and hot pixels among them. A median would be 0 in quiet video."""
    return cv2.mean(np.minimum(differences, 3 * _middle(differences[::3].ravel()) + 1))[0]


def _middle(values: FloatArray) -> FloatArray:
    """Take a median along the last axis, at a fifth of `np.median`'s cost."""
    return np.sort(values)[..., values.shape[-1] // 2]


def _lines_across(pixels: Pixels) -> Iterator[FloatArray]:
    """Give a few columns and a few rows, and then more of each, which a noisy frame needs."""
    for count in (_GRID, _SIDE):
        yield _nearest(pixels, count, pixels.shape[0])
        yield _nearest(pixels, pixels.shape[1], count).T


def _is_shadow(lines: FloatArray, least: float) -> bool:
    """Whether the rows' levels slope somewhere. A panel's stripes and tiles only jump."""
    profile = _middle(lines)
    for rows in (n for n in (8, 16, 4, 32, 2) if len(profile) >= 24 * n):
        steps = np.diff(profile[: len(profile) // rows * rows].reshape(-1, rows).mean(axis=1))
        slopes = cv2.medianBlur(steps.astype(np.float32), 5).ravel()
        trend = _smooth_curves(len(slopes))
        slopes = np.abs(slopes - trend @ (slopes @ trend))[3:-3]
        if slopes.max() > max(least / 3, _SURE * float(_middle(np.abs(np.diff(steps))))):
            return True
    return False


def _is_drawn_band(sample: FloatArray) -> bool:
    """Whether there is one step and one back, as in a test picture of a weld."""
    profiles = _middle(sample), _middle(sample.T)
    (down, *_, up), moves = np.sort(steps := np.diff(max(profiles, key=np.ptp))), np.abs(steps)
    return bool(abs(up + down) < 0.1 * up and np.sort(moves)[-3] < 0.15 * up)
