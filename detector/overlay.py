"""Pictures for people: a radiograph with its indications drawn on it."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from detector.arrays import BoolArray, FloatArray, Pixels

type Picture = NDArray[Any]
"""Eight bits each of blue, green and red."""
type Colour = tuple[int, int, int]

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_YELLOW, _BLACK, _WHITE = (0, 215, 255), (0, 0, 0), (255, 255, 255)
_ZONE, _IGNORED = (255, 200, 60), (150, 150, 150)
_LINE_PX, _LETTER_PX, _MOST_LINES = 20, 8, 12
_CLEARANCE_PX = 3  # a line drawn on a small pore's own edge would hide it


def to_picture(pixels: Pixels) -> Picture:
    """Stretch a radiograph's range to the screen's."""
    low, high = np.percentile(pixels[::4, ::4], [0.1, 99.9])
    gain = 255 / max(high - low, 1)
    grey = cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def draw_indications(
    picture: Picture, outlines: Iterable[tuple[str, FloatArray]], weight: int = 1
) -> None:
    """Draw around each outline, with its label where that covers no earlier one."""
    written, clearance = np.zeros(picture.shape[:2], bool), weight * _CLEARANCE_PX
    for label, points_xy in outlines:
        x1, y1 = corner = points_xy.min(axis=0).astype(int) - clearance - 1
        points = points_xy.astype(np.int32) - corner.astype(np.int32)
        grown = np.zeros(points.max(axis=0)[::-1] + clearance + 2, np.uint8)
        cv2.polylines(grown, [points], isClosed=True, color=1, thickness=2 * clearance)
        rings, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for shift, colour in ((1, _BLACK), (0, _YELLOW)):
            cv2.drawContours(picture, rings, -1, colour, weight, offset=(x1 + shift, y1 + shift))
        _write(picture, label, (x1, y1 - 4 * weight), _YELLOW, weight, written)


def draw_zones(
    picture: Picture, lines: Iterable[tuple[str, NDArray[Any], bool]], weight: int = 1
) -> None:
    """Draw named borders, with those of ignored areas in grey."""
    for name, points_xy, ignored in lines:
        draw_line(picture, points_xy, _IGNORED if ignored else _ZONE, name, weight)


def draw_line(
    picture: Picture, points_xy: NDArray[Any], colour: Colour, label: str, weight: int = 1
) -> None:
    """Draw through some points, with a label at the lowest."""
    points = np.rint(points_xy).astype(np.int32)
    cv2.polylines(picture, [points], False, colour, weight, cv2.LINE_AA)
    x, y = max(points.tolist(), key=lambda point: (point[1], -point[0]))
    _write(picture, label, (x + 3, y + 8 + 6 * weight), colour, weight)


def with_caption(picture: Picture, lines: Sequence[str], colour: Colour) -> Picture:
    """Put text below a picture, so that its pixels keep their coordinates."""
    columns = max(20, picture.shape[1] // _LETTER_PX)
    rows = [row for line in lines[:_MOST_LINES] for row in textwrap.wrap(line, columns)]
    top, banner = len(picture), _LINE_PX * len(rows) + 10
    picture = cv2.copyMakeBorder(picture, 0, banner, 0, 0, cv2.BORDER_CONSTANT, None, colour)
    for number, row in enumerate(rows, start=1):
        cv2.putText(picture, row, (8, top + _LINE_PX * number), _FONT, 0.5, _WHITE, 1, cv2.LINE_AA)
    return picture


def _write(
    picture: Picture,
    text: str,
    at: tuple[int, int],
    colour: Colour,
    weight: int,
    taken: BoolArray | None = None,
) -> None:
    if not text:
        return
    size = 0.2 + 0.25 * weight
    (width, height), _ = cv2.getTextSize(text, _FONT, size, 1)
    x, y = max(0, min(at[0], picture.shape[1] - width)), max(height, min(at[1], len(picture) - 4))
    if taken is not None:
        if (place := taken[y - height : y + 2, x : x + width]).any():
            return
        place[:] = True
    picture[y - height : y + 2 * weight + 2, max(0, x - 2) : x + width + 2] //= 4
    cv2.putText(picture, text, (x, y), _FONT, size, colour, 1, cv2.LINE_AA)
