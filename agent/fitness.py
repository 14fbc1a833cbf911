"""Frames on which "nothing found" would mean nothing."""

import cv2
import numpy as np

from agent.verdicts import Cause, Reason
from detector.arrays import Pixels
from detector.indications import Detection

_REVERSED_SCORE = 0.8
_GRID = 8  # blocks a side
_SAMPLES = 12  # pixels a side that are read from each block


def unfitness(pixels: Pixels, detection: Detection, *, condemned: bool) -> Reason | None:
    """Say why a frame cannot be judged. `condemned` tells whether it already breaks a rule."""
    # Spatter is a void in reverse. Beside a plainer flaw that breaks a rule, it changes nothing.
    plainest = detection.indications.scores.max(initial=0) if condemned else 0
    if detection.reversed_score >= max(_REVERSED_SCORE, plainest):
        return Reason(
            Cause.WRONG_POLARITY,
            "the frame shows a flaw of the opposite polarity "
            f"(score {detection.reversed_score:.2f}); check the polarity setting",
        )
    if not condemned and _is_blank(pixels):
        return Reason(Cause.FRAME_BLANK, "the frame is blank; check the tube and the part")
    return None


def _is_blank(pixels: Pixels) -> bool:
    """Whether the regions differ by no more than the noise of one pixel."""
    grid = min(_GRID, min(pixels.shape) // _SAMPLES)
    side = grid * _SAMPLES
    sample = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_NEAREST).astype(np.float32)
    blocks = cv2.resize(sample, (grid, grid), interpolation=cv2.INTER_AREA)
    # The extremes are left out, so that a cluster of bad pixels does not pass for a part.
    low, high = np.sort(blocks, axis=None)[[blocks.size // 16, -1 - blocks.size // 16]]
    return bool(high - low <= np.abs(np.diff(sample)).mean())
