"""A picture for people: the radiograph with its indications drawn on it."""

import cv2
import numpy as np

from detector.arrays import Pixels
from detector.indications import Indications

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_BOX_BGR = (0, 215, 255)
_BANNER_PX = 30
_CLEARANCE_PX = 3  # a line drawn on a small pore's own edge would hide it


def draw_overlay(
    pixels: Pixels, indications: Indications, caption: str, caption_bgr: tuple[int, int, int]
) -> bytes:
    """Return a PNG at full size, with a caption below so that pixels keep their coordinates."""
    low, high = np.percentile(pixels[::4, ::4], [0.1, 99.9])
    gain = 255 / max(high - low, 1)
    grey = cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    for name, score, xyxy in indications:
        x1, y1, x2, y2 = (
            (np.rint(xyxy) + np.repeat([-1, 1], 2) * _CLEARANCE_PX).astype(int).tolist()
        )
        cv2.rectangle(picture, (x1, y1), (x2, y2), _BOX_BGR)
        label = f"{name} {score:.2f}"
        (width, height), _ = cv2.getTextSize(label, _FONT, 0.45, 1)
        x, y = max(0, min(x1, picture.shape[1] - width)), max(height, y1 - 4)
        for offset, colour in ((1, (0, 0, 0)), (0, _BOX_BGR)):
            cv2.putText(
                picture, label, (x + offset, y + offset), _FONT, 0.45, colour, 1, cv2.LINE_AA
            )
    picture = cv2.copyMakeBorder(
        picture, 0, _BANNER_PX, 0, 0, cv2.BORDER_CONSTANT, None, caption_bgr
    )
    cv2.putText(
        picture, caption, (8, len(picture) - 9), _FONT, 0.55, (255, 255, 255), 1, cv2.LINE_AA
    )
    return cv2.imencode(".png", picture)[1].tobytes()
