"""A weld that is burnt out itself, and not just its background."""

import cv2
import numpy as np

from agent.values.verdicts import Cause, Reason
from detector.arrays import Pixels

_SIDE = 128
_MOSTLY_WHITE = 0.8
_BEAD = np.ones((21, 21), np.uint8)  # it bridges the widest bead that leaves so much white
_MOST_CLIPPED = 0.3
_LEAST_DEPTH = 10  # times the noise; in a shallower shadow, a flaw would be cut off at white


def glare(pixels: Pixels) -> Reason | None:
    """In a frame that is mostly white, ask that what is left be solid and deep."""
    sample = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
    if (
        cv2.countNonZero(shadow := (sample < sample.max()).view(np.uint8))
        > (1 - _MOSTLY_WHITE) * _SIDE**2
    ):
        return None
    # Wires, and the speckled fringe of a sound bead's background, are not its body.
    solid = cv2.morphologyEx(shadow, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    body = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _BEAD)
    if cv2.countNonZero(cv2.min(body, shadow)) > (1 - _MOST_CLIPPED) * cv2.countNonZero(body):
        values, inside = sample.astype(np.float32), solid > 0
        noise = np.median(np.abs(values - cv2.medianBlur(values, 3))[inside]) + 0.5
        if sample.max() - np.percentile(values[inside], 10) > _LEAST_DEPTH * noise:
            return None
    message = "most of the frame is burnt out, and the part with it; lower the exposure"
    return Reason(Cause.BURNT_OUT, message)
