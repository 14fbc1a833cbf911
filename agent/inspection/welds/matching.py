"""The step between two frames of a weld, from the bead's own unevenness."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from agent.inspection.views.bead import Bead
from agent.inspection.views.thumbnail import blur, thumbnail
from agent.values.scenes import Pose
from detector.arrays import DoubleArray, FloatArray, Pixels

# Lengths are in samples of the thumbnail.
_SKETCH_PX = 400
_COARSE, _FINE = (2.2, 41), (1.0, 25)  # finer is noise, and coarser is the same all along
_SWAY = 4  # by which two middle lines may disagree
_PEAK = 8
_LEAST_OVERLAP = 0.3
_LEAST_MATCH, _LEAD = 0.2, 1.25  # the best step's correlation, and its ratio to any other peak's


class Shift(NamedTuple):
    """A match between two frames."""

    px: complex
    """How far the weld has moved on, along and across."""
    match: float


class _Relief:
    """A strip's unevenness at one scale, ready to be correlated along the weld."""

    def __init__(self, values: FloatArray, length: int) -> None:
        self._spectrum, self._length = np.fft.rfft(values, length), length
        self._energy = np.append(0, np.square(values, dtype=float).sum(axis=0).cumsum())

    def against(self, earlier: _Relief) -> tuple[DoubleArray, DoubleArray, DoubleArray]:
        """Give the correlations by sway and shift, those offsets, and the overlaps as shares."""
        ours, theirs = len(self._energy) - 1, len(earlier._energy) - 1
        least = math.ceil(_LEAST_OVERLAP * min(ours, theirs))
        shifts = np.arange(least - ours, theirs - least + 1)
        first, after = (-shifts).clip(0), (theirs - shifts).clip(max=ours)
        energy = self._energy[after] - self._energy[first]
        energy *= earlier._energy[after + shifts] - earlier._energy[first + shifts]
        rows = min(len(self._spectrum), len(earlier._spectrum)) - 2 * _SWAY
        own, other = ((len(one._spectrum) - rows) // 2 for one in (self, earlier))
        mine, sways = self._spectrum[own : own + rows].conj(), np.arange(-_SWAY, _SWAY + 1) + other
        crossed = [(earlier._spectrum[top : top + rows] * mine).sum(axis=0) for top in sways]
        matches = np.fft.irfft(crossed, self._length)[:, shifts] / np.sqrt(energy + 1e-9)
        return matches, np.array([shifts[0], sways[0] - own]), (after - first) / ours


class Strip:
    """The bead laid straight, without all that stays the same along it."""

    def __init__(self, pixels: Pixels, bead: Bead) -> None:
        small, self._step_px = thumbnail(pixels, _SKETCH_PX)
        self.shape, self.across_px = pixels.shape, bead.across_px
        self.length_px = bead.end_px - bead.start_px
        half = math.ceil(0.75 * bead.width_px / self._step_px) + _SWAY
        self._corner = complex(bead.start_px, bead.across_px - half * self._step_px)
        size = max(_PEAK, round(self.length_px / self._step_px)), 2 * half
        warp = Pose(bead.direction_deg, -self._corner.real, -self._corner.imag).matrix
        warp[:, 2] = warp[:, 2] / self._step_px + warp[:, :2] @ [0.5, 0.5] - 0.5
        margin = 1 + min(small.shape) // 50  # the border is often a mask, which does not move
        inside = np.pad(np.ones(np.subtract(small.shape, 2 * margin), np.float32), margin)
        seen, calm = (
            (cv2.warpAffine(inside, warp, size) > 0.99).astype(np.uint8),
            cv2.medianBlur(small, 3),
        )

        def relief(grain: float, trend: int) -> FloatArray:
            laid = cv2.warpAffine(blur(calm, grain), warp, size)
            whole = cv2.erode(seen, np.ones((1, trend), np.uint8), borderValue=(0,))
            return np.asarray((laid - cv2.blur(laid, (trend, 1))) * whole, np.float32)

        coarse, length = (
            relief(*_COARSE),
            cv2.getOptimalDFTSize(2 * math.ceil(math.hypot(*small.shape))),
        )
        # Unclipped, one pore would match any other, and hide that the weld between them is lost.
        most = np.percentile(np.append(np.abs(coarse[coarse != 0][::7]), 0), 85)
        self._coarse, self._fine = (
            _Relief(coarse.clip(-most, most), length),
            _Relief(relief(*_FINE), length),
        )

    def shift_from(self, earlier: Strip, expected_px: complex) -> Shift | None:
        """Search the whole length. The panel's own mottle draws this step towards zero."""
        if self.shape != earlier.shape:
            return None
        matches, first, overlaps = self._coarse.against(earlier._coarse)
        origin = self._in_pixels(earlier, *first)
        surprise = np.abs(origin.real + np.arange(len(overlaps)) * self._step_px - expected_px.real)
        # A short overlap matches by chance more easily, and ripples repeat.
        scores = matches.max(axis=0) * np.sqrt(overlaps) / (1 + surprise / self.length_px)
        row = int(matches[:, (at := int(scores.argmax()))].argmax())
        rival = scores[abs(np.arange(len(scores)) - at) > 2 * _PEAK].max(initial=0)
        if matches[row, at] < _LEAST_MATCH or scores[at] < _LEAD * rival:
            return None
        return Shift(origin + complex(at, row) * self._step_px, float(matches[row, at]))

    def refined(self, earlier: Strip, rough_px: complex) -> complex:
        """Find a step to a fraction of a pixel, from finer detail."""
        matches, first, _ = self._fine.against(earlier._fine)
        origin = self._in_pixels(earlier, *first)
        start = max(0, round((rough_px - origin).real / self._step_px) - _PEAK)
        if not (near := matches[:, start : start + 2 * _PEAK + 1]).any():
            return rough_px
        row, at = np.add(np.unravel_index(near.argmax(), near.shape), (0, start)).tolist()
        place = complex(at + _vertex(matches[row], at), row + _vertex(matches[:, at], row))
        return origin + place * self._step_px

    def confirms(self, earlier: Strip, step_px: complex) -> bool:
        """Whether the finer detail, searched over the whole length, gives the same step."""
        matches, first, overlaps = self._fine.against(earlier._fine)
        at = int((matches.max(axis=0) * np.sqrt(overlaps)).argmax())
        return abs((step_px - self._in_pixels(earlier, *first)).real / self._step_px - at) < _PEAK

    def _in_pixels(self, earlier: Strip, shift: float, sway: float) -> complex:
        return complex(shift, sway) * self._step_px + earlier._corner - self._corner


def _vertex(values: DoubleArray, at: int) -> float:
    """Place a peak between its samples."""
    if not 0 < at < len(values) - 1:
        return 0
    before, peak, after = values[at - 1 : at + 2]
    return float(np.clip((after - before) / (2 * (2 * peak - before - after) + 1e-12), -1, 1))
