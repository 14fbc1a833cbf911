"""A labelled box as a file states it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.arrays import Shape
from detector.errors import InputError, check_bytes
from detector.labels import Flaw

MOST_LABEL_MIB = 256
_OVERHANG = 0.05  # of the image's side; rounding and a loose hand explain this much, and no more


@dataclass(frozen=True)
class Box:
    """A class name and corners, and where they are written, for messages."""

    where: str
    name: str
    xyxy: Sequence[float]
    relative: bool = False
    """The corners are shares of the image's width and height."""

    def as_flaw(self, shape: Shape) -> Flaw:
        """Check the box against its image, and clip it to it."""
        size = np.array(shape[::-1] * 2, np.float32)
        xyxy = np.array(self.xyxy, np.float32) * (size if self.relative else 1)
        clipped = xyxy.clip(0, size)
        if not self.name or not np.isfinite(xyxy).all() or (xyxy[2:] <= xyxy[:2]).any():
            raise InputError(f"{self.where}: needs a class name, and a box with an area")
        if (np.abs(xyxy - clipped) > _OVERHANG * size).any() or (clipped[2:] <= clipped[:2]).any():
            unit = "; its numbers must be shares from 0 to 1" if self.relative else ""
            raise InputError(f"{self.where}: lies outside the {shape[1]}x{shape[0]} image{unit}")
        return Flaw.from_box(self.name, clipped)


def read_text(path: Path) -> str:
    """Read a label file."""
    check_bytes(path, path.stat().st_size, MOST_LABEL_MIB)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def rows_of_numbers(path: Path) -> Iterator[tuple[str, list[float]]]:
    """Yield each line that is not blank, with its place."""
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        where = f"{path}: line {number}"
        try:
            if values := [float(word) for word in line.split()]:
                yield where, values
        except ValueError as error:
            raise InputError(f"{where}: must be numbers with spaces between ({error})") from error


def beside_or_parallel(image: Path, suffix: str, folder_names: Sequence[str]) -> Path | None:
    """Find a label file beside an image, or where a folder on its path has one of these names."""
    parts = image.absolute().with_suffix(suffix).parts
    places = [parts]
    for depth in range(len(parts) - 2, 0, -1):
        if depth == len(parts) - 2 or parts[depth].lower() in ("images", "jpegimages"):
            places += [(*parts[:depth], name, *parts[depth + 1 :]) for name in folder_names]
    return next((path for place in places if (path := Path(*place)).is_file()), None)
