"""GDXray: one `ground_truth.txt` for each series, with image number, x1, x2, y1 and y2."""

import functools
import re
from collections import defaultdict
from pathlib import Path

from detector.data.formats.box import Box, rows_of_numbers
from detector.errors import InputError

_CLASS = "defect"
_FIRST_PIXEL = 0.5  # the files count from MATLAB's first pixel, whose centre is at 1


class GdxrayLabels:
    """In a series that has the file, an image with no row is sound."""

    def __init__(self) -> None:
        self._series = functools.cache(_read_series)

    def __call__(self, image: Path) -> list[Box] | None:
        series, number = self._series(image.parent), re.search(r"\d+$", image.stem)
        # Images count from 1. A number 0 is a series' sample picture, which no row describes.
        return series[int(number[0])] if series and number and int(number[0]) else None


def _read_series(folder: Path) -> dict[int, list[Box]]:
    series: dict[int, list[Box]] = defaultdict(list)
    if (path := folder / "ground_truth.txt").is_file():
        for where, values in rows_of_numbers(path):
            if len(values) != 5 or not values[0].is_integer():
                raise InputError(f"{where}: must be image number, x1, x2, y1 and y2")
            x1, x2, y1, y2 = (value - _FIRST_PIXEL for value in values[1:])
            series[int(values[0])].append(Box(where, _CLASS, [x1, y1, x2, y2]))
    return series
