"""The one reader: any supported file gives grey pages at full depth, or the reason why not."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from detector.errors import InputError, InspectionError
from detector.images.folders import head_of, is_dicom
from detector.images.limits import check_size
from detector.images.page import Page

_TIFF_MARKS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"

# Our own limit is lower, and its message is clearer.
Image.MAX_IMAGE_PIXELS = None
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def read_pages(path: Path) -> Iterator[Page]:
    """Read a file's pages in turn. It gives them all, or raises `InspectionError`."""
    try:
        yield from map(_narrowed, _decode(path))
    except UnidentifiedImageError as error:
        raise InspectionError("is not a whole TIFF, PNG, JPEG, BMP or DICOM image") from error
    except InspectionError:
        raise
    except Exception as error:
        # Decoders raise nearly anything on a damaged file.
        problem = getattr(error, "strerror", None) or f"is damaged or cut short ({error})"
        raise InspectionError(" ".join(problem.split())) from error


def require_pages(path: Path) -> Iterator[Page]:
    """Read a file without which a command cannot go on."""
    try:
        yield from read_pages(path)
    except InspectionError as error:
        raise InputError(f"{path}: {error}") from error


def read_image(path: Path) -> Page:
    """Read a file that must hold one picture."""
    if (page := next(require_pages(path))).count > 1:
        raise InputError(f"{path}: holds {page.count} pages, where one picture is needed")
    return page


def read_array(values: NDArray[Any]) -> Page:
    """Take an array as if it had been saved as a TIFF and read again."""
    return _narrowed(Page.of_array(values))


def _decode(path: Path) -> Iterator[Page]:
    """Go by the content, since names lie. The large libraries load only when they are needed."""
    if is_dicom(head := head_of(path)):
        from detector.images.dicom import read_dicom

        return read_dicom(path)
    if head.startswith(_TIFF_MARKS):
        from detector.images.tiff import read_tiff

        return read_tiff(path)
    return iter([_read_plain(path)])


def _read_plain(path: Path) -> Page:
    with Image.open(path, formats=("PNG", "JPEG", "BMP")) as header:
        check_size(header.height, header.width)
        if getattr(header, "is_animated", False) and header.format == "PNG":
            raise InspectionError("is an animation; save its frames as a TIFF with pages")
    if header.format in ("JPEG", "MPO"):  # OpenCV would fill a damaged one with grey
        import simplejpeg

        return Page.of(simplejpeg.decode_jpeg(path.read_bytes(), "gray", strict=True))
    as_stored = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    if (pixels := cv2.imdecode(np.fromfile(path, np.uint8), as_stored)) is None:
        raise InspectionError("is damaged or cut short")
    return Page.of(pixels)


def _narrowed(page: Page) -> Page:
    """Bring back eight bits that were spread over sixteen, whose steps would pass for detail."""
    if page.pixels.itemsize == 2:
        for step in (257, 256):
            sample = page.pixels[::61, ::59]
            if sample.any() and not (sample % step).any() and not (page.pixels % step).any():
                return replace(page, pixels=(page.pixels // step).astype(np.uint8))
    return page
