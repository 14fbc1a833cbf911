"""A frame that shows no part: the tube is off, the beam is empty, or all is burnt out."""

import functools

import cv2
import numpy as np

from agent.conditioning import Radiograph
from agent.verdicts import Cause, Reason
from detector.arrays import FloatArray

_GRID, _SAMPLES = 16, 8  # blocks a side, and pixels a side that are read from each
_SIDE = _GRID * _SAMPLES
_MOTTLE = 0.7  # share of one pixel's noise by which blocks of pure noise differ
_ROUGH_SHADING = 0.05  # share of a beam's shading that a smooth surface fails to describe
_PATTERN_CONTRAST = 0.25  # of the level; a panel's own stripes and tiles stay under this
_DIM = 1 / 32  # of full scale
_ALL_BUT = 0.97
_SURE = 2.5  # times the usual change between steps, which noise does not reach

_TUBE_OFF = Reason(Cause.TUBE_OFF, "the frame is dark and blank; check that the tube is on")
_BURNT_OUT = Reason(Cause.BURNT_OUT, "the frame is burnt out; check the exposure and the part")
_EMPTY_BEAM = Reason(
    Cause.EMPTY_BEAM, "the frame is blank, as in an empty beam; check the part and the tube"
)


def blankness(radiograph: Radiograph) -> Reason | None:
    """Say why a frame shows no part, if it does not."""
    pixels = radiograph.pixels
    sample = _nearest(pixels, _SIDE, _SIDE)
    level, full = float(sample.mean()), np.iinfo(pixels.dtype).max
    dim = level < _DIM * full
    if np.count_nonzero(sample == sample.max()) > _ALL_BUT * sample.size:
        return _TUBE_OFF if dim else _BURNT_OUT
    if np.count_nonzero(sample == sample.min()) > _ALL_BUT * sample.size:
        return _TUBE_OFF
    detail, contrast = _detail(sample)
    if not dim and detail > _PATTERN_CONTRAST * (full - level if radiograph.inverted else level):
        return None
    apart = -(-_SIDE // min(pixels.shape))  # a small frame's pixels are each read several times
    noise = max(_usual(np.abs(one[apart:] - one[:-apart])) for one in (sample, sample.T))
    if detail > (least := max(_MOTTLE * apart * noise, _ROUGH_SHADING * contrast)):
        # What follows the rows or columns exactly may be the panel's own pattern.
        rows, columns = (np.median(sample, axis=axis) for axis in (1, 0))
        if (
            _detail(sample - rows[:, None] - columns)[0] > 2 * least
            or _is_shadow(_nearest(pixels, _SIDE, pixels.shape[0]), least)
            or _is_shadow(_nearest(pixels, pixels.shape[1], _SIDE).T, least)
            or ((not dim or contrast > _PATTERN_CONTRAST * level) and _is_drawn_band(rows, columns))
        ):
            return None
    return _TUBE_OFF if dim else _EMPTY_BEAM


def _nearest(pixels: cv2.typing.MatLike, width: int, height: int) -> FloatArray:
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST).astype(np.float32)


def _detail(sample: FloatArray) -> tuple[float, float]:
    """Give the spread of the regions without the beam's shading, and with it."""
    calm = cv2.medianBlur(sample, 3)  # one hot pixel would lift its whole block
    blocks = cv2.resize(calm, (_GRID, _GRID), interpolation=cv2.INTER_AREA).ravel()
    basis = _smooth_surfaces()
    # The extremes are left out, so that a cluster of bad pixels does not pass for a part.
    detail, whole = np.sort([blocks - basis @ (blocks @ basis), blocks])
    return float(detail[-6] - detail[5]), float(whole[-6] - whole[5])


@functools.cache
def _smooth_surfaces() -> FloatArray:
    """Give an orthonormal basis for heel effect and vignetting."""
    steps = np.linspace(-1, 1, _GRID)
    terms = [np.outer(steps**i, steps**j).ravel() for i in range(5) for j in range(5)]
    return np.linalg.qr(np.transpose(terms)).Q.astype(np.float32)


def _usual(differences: FloatArray) -> float:
    """Average, without the edges and hot pixels among them. A median would be 0 in quiet video."""
    return float(np.minimum(differences, 3 * np.median(differences[::7, ::7]) + 1).mean())


def _is_shadow(lines: FloatArray, least: float) -> bool:
    """Whether the rows' levels slope somewhere. A panel's stripes and tiles only jump."""
    profile = np.median(lines[:, ::5], axis=1)
    for rows in (n for n in (2, 4, 8, 16, 32) if len(profile) >= 24 * n):
        steps = np.diff(profile[: len(profile) // rows * rows].reshape(-1, rows).mean(axis=1))
        slopes = cv2.medianBlur(steps.astype(np.float32), 5).ravel()
        places = np.linspace(-1, 1, len(slopes))
        slopes = np.abs(slopes - np.polyval(np.polyfit(places, slopes, 4), places))[3:-3]
        if slopes.max() > max(least / 4, _SURE * np.median(np.abs(np.diff(steps)))):
            return True
    return False


def _is_drawn_band(*profiles: FloatArray) -> bool:
    """Whether there is one step and one back, as in a test picture of a weld."""
    (down, *_, up), moves = np.sort(steps := np.diff(max(profiles, key=np.ptp))), np.abs(steps)
    return bool(abs(up + down) < 0.1 * up and np.sort(moves)[-3] < 0.15 * up)
