"""A frame whose flaws show only with the opposite polarity.

Tungsten and spatter are voids in reverse too. But they leave the bead darker than the plate, while
the wrong polarity makes it brighter.
"""

from collections.abc import Callable

import cv2
import numpy as np

from agent.values.verdicts import Cause, Outcome, Reason
from detector.arrays import Pixels
from detector.indications import Detection, Indications

# Scores of the network's own output for reversed flaws.
_SURE, _SURE_ON_A_BEAD, _WORTH_A_LOOK = 0.87, 0.7, 0.15
_CLEAR_FLAW = 0.7
_BRIGHT_BEAD = 0.4  # share of the frame's contrast
_GRID = 48
_OFFSETS = np.outer([2, 3, 5, 7, 10, 14, 19], np.exp(1j * np.pi * np.arange(8) / 8)).ravel()


def wrong_polarity(
    pixels: Pixels,
    detection: Detection,
    inspect: Callable[[Pixels], Indications],
    plainest: Callable[[], float],
) -> Reason | None:
    """Say if the polarity seems wrong. In doubt, `inspect` is run on the negative.

    Beside a flaw that breaks a rule with the higher score `plainest`, the reason is only a hint.
    """
    if (score := detection.reversed_score) < _WORTH_A_LOOK:
        return None
    if score < _SURE:
        beads = _Beads(pixels)
        if not beads.is_bright(*detection.reversed_xy):
            return None
        if score < _SURE_ON_A_BEAD:
            found = inspect(~pixels)
            found = found[found.scores >= _CLEAR_FLAW]
            centres = ((found.xyxy[:, :2] + found.xyxy[:, 2:]) / 2).tolist()
            on_bead = found.scores[[beads.is_bright(*xy) for xy in centres]]
            if not (score := float(on_bead.max(initial=0))):
                return None
    message = f"the frame shows a flaw of the opposite polarity (score {score:.2f})"
    outcome = Outcome.REVIEW if score < plainest() else Outcome.FAULT
    return Reason(Cause.WRONG_POLARITY, f"{message}; check the polarity setting", outcome)


class _Beads:
    """The frame's coarse relief."""

    def __init__(self, pixels: Pixels) -> None:
        self._shape = pixels.shape
        sample = cv2.resize(pixels, (4 * _GRID,) * 2, interpolation=cv2.INTER_NEAREST)
        blocks = cv2.resize(sample.astype(np.float32), (_GRID,) * 2, interpolation=cv2.INTER_AREA)
        self._blocks = cv2.medianBlur(blocks, 3)
        self._contrast = float(np.ptp(self._blocks[2:-2, 2:-2]))
        clips = np.mean(sample == sample.max()) > 0.005
        self._burnt_out = float(sample.max()) - 0.1 * float(np.ptp(sample)) if clips else np.inf

    def is_bright(self, x: float, y: float) -> bool:
        """Whether a place stands above both its sides, and is not just the bare beam."""
        here = complex(x / self._shape[1], y / self._shape[0]) * _GRID
        places = np.append(here, here + np.outer([1, -1], _OFFSETS))
        # The outermost blocks are often a black mask, beside which anything stands high.
        columns, rows = np.clip([places.real, places.imag], 2, _GRID - 3).astype(int)
        level, *around = self._blocks[rows, columns].tolist()
        rises = level - np.reshape(around, (2, -1))
        ridge, trough = (max(0, one.min(axis=0).max()) for one in (rises, -rises))
        return bool(level < self._burnt_out and ridge - trough > _BRIGHT_BEAD * self._contrast)
