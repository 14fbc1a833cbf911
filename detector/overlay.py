"""Pictures for people: a radiograph with its indications drawn on it."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from detector.arrays import Pixels
from detector.indications import Indications

Picture: TypeAlias = NDArray[Any]
"""Eight bits each of blue, green and red."""
Colour: TypeAlias = tuple[int, int, int]

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_YELLOW, _BLACK, _WHITE = (0, 215, 255), (0, 0, 0), (255, 255, 255)
_BANNER_PX = 30
_CLEARANCE_PX = 3  # a line drawn on a small pore's own edge would hide it


def to_picture(pixels: Pixels) -> Picture:
    """Stretch a radiograph's range to the screen's."""
    low, high = np.percentile(pixels[::4, ::4], [0.1, 99.9])
    gain = 255 / max(high - low, 1)
    grey = cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def draw_indications(picture: Picture, indications: Indications) -> None:
    """Draw around each outline, with its class and score where that covers no earlier label."""
    written = np.zeros(picture.shape[:2], bool)
    for name, score, _xyxy, outline in indications:
        x1, y1 = corner = outline.points_xy.min(axis=0).astype(int) - _CLEARANCE_PX - 1
        points = outline.points_xy.astype(np.int32) - corner.astype(np.int32)
        grown = np.zeros(points.max(axis=0)[::-1] + _CLEARANCE_PX + 2, np.uint8)
        cv2.polylines(grown, [points], isClosed=True, color=1, thickness=2 * _CLEARANCE_PX)
        rings, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for shift, colour in ((1, _BLACK), (0, _YELLOW)):
            cv2.drawContours(picture, rings, -1, colour, offset=(x1 + shift, y1 + shift))
        label = f"{name} {score:.2f}"
        (width, height), _ = cv2.getTextSize(label, _FONT, 0.45, 1)
        x, y = max(0, min(x1, picture.shape[1] - width)), max(height, y1 - 4)
        if (place := written[y - height : y + 2, x : x + width]).any():
            continue
        place[:] = True
        for offset, colour in ((1, _BLACK), (0, _YELLOW)):
            cv2.putText(
                picture, label, (x + offset, y + offset), _FONT, 0.45, colour, 1, cv2.LINE_AA
            )


def overlay_png(pixels: Pixels, indications: Indications, caption: str, colour: Colour) -> bytes:
    """Draw a frame at full size, with the caption below so that pixels keep their coordinates."""
    draw_indications(picture := to_picture(pixels), indications)
    picture = cv2.copyMakeBorder(picture, 0, _BANNER_PX, 0, 0, cv2.BORDER_CONSTANT, None, colour)
    cv2.putText(picture, caption, (8, len(picture) - 9), _FONT, 0.55, _WHITE, 1, cv2.LINE_AA)
    return cv2.imencode(".png", picture)[1].tobytes()
