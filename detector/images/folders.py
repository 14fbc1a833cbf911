"""Which files in a folder are images."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from detector.errors import InputError

OVERLAY_SUFFIX = ".overlay.png"

# Pictures that cannot be read are listed too: a fault is seen, and a skipped file is not.
_SUFFIXES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".dcm", ".dicom", ".diconde"} | {
    *(".gif", ".jp2", ".pgm", ".raw", ".webp")
}
_LABELS = {".json", ".txt", ".xml"}


def find_images(folder: Path) -> list[Path]:
    """List the images in a folder and below it, by name, leaving out hidden ones and overlays."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    return list(_walk(folder, ()))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link that leads back up
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name.endswith(OVERLAY_SUFFIX):
            continue
        path = folder / entry.name
        try:
            if entry.is_dir():
                yield from _walk(path, (*above, real))
            elif (suffix := path.suffix.lower()) in _SUFFIXES or (
                suffix not in _LABELS
                and entry.name != "DICOMDIR"
                and entry.is_file()
                and is_dicom(head_of(path))
            ):
                yield path
        except OSError:
            yield path  # it will be a fault, and hold up nothing else


def require_images(folder: Path) -> list[Path]:
    """List the images in a folder that must have some."""
    if images := find_images(folder):
        return images
    raise InputError(f"{folder}: holds no TIFF, PNG, JPEG, BMP or DICOM image")


def expand(paths: Sequence[Path]) -> list[Path]:
    """Put each folder's images in its place. A file that is missing stays, and will fault."""
    return [file for path in paths for file in (require_images(path) if path.is_dir() else [path])]


def in_order_of_number(paths: Sequence[Path]) -> list[Path]:
    """Sort a film's frames, so that 10 follows 9."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def head_of(path: Path) -> bytes:
    """Read as much of a file as tells its format."""
    with path.open("rb", buffering=0) as file:
        return file.read(132)


def is_dicom(head: bytes) -> bool:
    """Whether a file has DICOM's mark, which follows a preamble of any content."""
    return head[128:] == b"DICM"
