"""Finding how a part lies, by matching its frame to the view's reference."""

import math

import cv2
import numpy as np

from agent.inspection.views.thumbnail import blur, thumbnail
from agent.values.scenes import Pose
from agent.values.verdicts import Cause, Reason
from detector.arrays import FloatArray, Pixels
from detector.errors import InputError

_FINE_PX = 256
_TURN_STEP_DEG = 3
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4
_STRAIGHT = 0.3  # a part with so little slope one way is a straight bead
_GRID = 4  # regions a side, of which each that holds much of the part must match
_REGION_SHARE, _REGION_MATCH = 0.04, 0.5


class Registration:
    """A coarse search over turns and shifts, then a fit to a fraction of a pixel."""

    def __init__(
        self, reference: Pixels, max_shift_px: float | None, max_turn_deg: float, min_match: float
    ) -> None:
        self._limits = max_shift_px or min(reference.shape) / 10, max_turn_deg, min_match
        self._centre = np.array(reference.shape[::-1]) / 2
        self._fine, self._step = _relief(reference)
        if not self._fine.any():
            raise InputError("its reference is blank")
        slopes = np.reshape(np.gradient(self._fine)[::-1], (2, -1))
        (least, most), axes = np.linalg.eigh(slopes @ slopes.T)
        self._along = axes[:, 0] if least < _STRAIGHT * most else None
        coarse = _halved(_halved(self._fine))
        reach = math.ceil(self._limits[0] / self._step / 4) + 1
        self._margin = min(reach, min(coarse.shape) // 4)
        count = math.ceil(max_turn_deg / _TURN_STEP_DEG)
        # Nearest first, so that a round part, which fits at any turn, is taken as not turned.
        self._turns = sorted(np.linspace(-max_turn_deg, max_turn_deg, 2 * count + 1), key=abs)
        inner = np.s_[self._margin : -self._margin, self._margin : -self._margin]
        self._templates = [_moved(coarse, _turn(coarse, turn))[inner] for turn in self._turns]

    def find(self, pixels: Pixels) -> Pose | Reason:
        """Give the way from the frame to the reference, or say why there is none."""
        (fine, _), (most_px, most_deg, least) = _relief(pixels), self._limits
        match, warp = self._fit(fine, self._guess(fine))
        if self._along is not None:
            match, warp = self._slid(fine, warp)
        if match < least:
            return _no_match(f"it correlates by {match:.2f}, under {least:g}")
        if place := self._unlike_region(_moved(fine, warp, back=True), warp):
            return _no_match("it differs around x {:.0f}, y {:.0f}".format(*place))
        # The fit counts from the centres of the thumbnail's pixels, and a pose from their corners.
        x, y = (warp[:, 2] + 0.5 - warp[:, :2] @ [0.5, 0.5]) * self._step
        pose = Pose(math.degrees(math.atan2(warp[1, 0], warp[0, 0])), float(x), float(y))
        shift_px = math.dist(pose.apply(self._centre), self._centre)
        if shift_px > most_px or abs(pose.turn_deg) > most_deg:
            return _no_match(
                f"it lies {shift_px:.0f} px and {abs(pose.turn_deg):.1f} degrees off, and the "
                f"limits are {most_px:.0f} and {most_deg:g}"
            )
        return pose.inverse

    def _guess(self, fine: FloatArray) -> FloatArray:
        coarse, best = _halved(_halved(fine)), (-1.0, 0.0, np.zeros(2))
        for turn, template in zip(self._turns, self._templates, strict=True):
            scores = cv2.matchTemplate(coarse, template, cv2.TM_CCOEFF_NORMED)
            # A straight weld fits anywhere along itself, so among equals the least shift wins.
            offsets = np.indices(scores.shape)[::-1] - self._margin
            scores = scores - 0.01 * (np.hypot(*offsets) / self._margin + abs(turn) / 10)
            if (score := float(scores.max())) > best[0]:
                best = score, turn, offsets.reshape(2, -1)[:, scores.argmax()]
        warp = _turn(fine, best[1])
        warp[:, 2] += 4 * best[2]
        return warp

    def _fit(self, fine: FloatArray, warp: FloatArray) -> tuple[float, FloatArray]:
        try:
            match, fitted = cv2.findTransformECC(
                self._fine,
                fine,
                warp,
                cv2.MOTION_EUCLIDEAN,
                _STOP,
                np.ones(fine.shape, np.uint8),
                1,
            )
        except cv2.error:  # it does not converge
            return 0, warp
        return match, np.asarray(fitted, np.float32)

    def _slid(self, fine: FloatArray, warp: FloatArray) -> tuple[float, FloatArray]:
        """A straight bead fits anywhere along itself. It stays put, unless one place fits best."""
        assert self._along is not None
        centre, direction = self._centre / self._step, warp[:, :2] @ self._along
        own = float((warp[:, :2] @ centre + warp[:, 2] - centre) @ direction)
        reach = math.ceil(self._limits[0] / self._step)
        slides = sorted(range(-reach, reach + 1, 2), key=abs)
        warps = [
            (warp + np.outer((slide - own) * direction, [0, 0, 1])).astype(np.float32)
            for slide in slides
        ]
        misfits = [1 - self._match(fine, one) for one in warps]
        if min(misfits) > misfits[0] / 2:
            return 1 - misfits[0], warps[0]
        return self._fit(fine, warps[int(np.argmin(misfits))])

    def _match(self, fine: FloatArray, warp: FloatArray) -> float:
        aligned = _moved(fine, warp, back=True)
        return cv2.computeECC(self._fine, aligned, (aligned != 0).view(np.uint8))

    def _unlike_region(self, aligned: FloatArray, warp: FloatArray) -> tuple[float, float] | None:
        """Find a feature that only one of the two has, which the overall match would hide."""
        seen = _moved(np.ones_like(aligned), warp, back=True) > 0.99
        ours, theirs = self._fine * seen, aligned * seen
        ours, theirs = (one / max(float(np.linalg.norm(one)), 1e-9) for one in (ours, theirs))
        shared, energy = (
            cv2.resize(one, (_GRID, _GRID), interpolation=cv2.INTER_AREA) * one.size / _GRID**2
            for one in (ours * theirs, (ours**2 + theirs**2) / 2)
        )
        for row, column in np.argwhere(
            (energy > _REGION_SHARE) & (shared < _REGION_MATCH * energy)
        ):
            x, y = self._centre * 2 / _GRID * (column + 0.5, row + 0.5)
            return x, y
        return None


def _no_match(problem: str) -> Reason:
    message = f"the part does not match its reference view: {problem}; check the part and its seat"
    return Reason(Cause.NO_MATCH, message)


def _relief(pixels: Pixels) -> tuple[FloatArray, int]:
    """Keep edges and ribs, and drop the level, the shading and the noise."""
    small, step = thumbnail(pixels, _FINE_PX)
    calm = cv2.medianBlur(small, 3)
    return blur(calm, 1) - blur(calm, 5), step


def _halved(values: FloatArray) -> FloatArray:
    return np.asarray(cv2.pyrDown(values), np.float32)


def _turn(values: FloatArray, degrees: float) -> FloatArray:
    centre = (values.shape[1] - 1) / 2, (values.shape[0] - 1) / 2
    return cv2.getRotationMatrix2D(centre, degrees, 1).astype(np.float32)


def _moved(values: FloatArray, warp: FloatArray, *, back: bool = False) -> FloatArray:
    flags = cv2.INTER_LINEAR | (cv2.WARP_INVERSE_MAP if back else 0)
    moved = cv2.warpAffine(values, warp, values.shape[::-1], flags=flags)
    return np.asarray(moved, np.float32)
