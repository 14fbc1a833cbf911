"""Radiographs on disk: which files are images, their size limits, and the one reader."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from detector.arrays import Pixels
from detector.errors import InputError, InspectionError

MIN_SIDE = 32
MAX_SIDE = 32_768
MAX_PIXELS = 8192 * 8192
OVERLAY_SUFFIX = ".overlay.png"

_FORMATS = ("TIFF", "PNG", "JPEG", "BMP")
# Pictures that cannot be read are listed too: a fault is seen, and a skipped file is not.
_SUFFIXES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp"} | {
    *(".dcm", ".dicom", ".diconde", ".gif", ".jp2", ".pgm", ".raw", ".webp")
}
_WHITE_IS_ZERO = 0

# Our own limit is lower, and its message is clearer.
Image.MAX_IMAGE_PIXELS = None
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def check_size(height: int, width: int) -> None:
    """Refuse a frame that is too small or too large to inspect."""
    if min(height, width) < MIN_SIDE:
        raise InspectionError(f"{width}x{height} pixels is under the limit of {MIN_SIDE} a side")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise InspectionError(
            f"{width}x{height} pixels is over the limit of {MAX_SIDE} a side and 8192x8192 in all"
        )


def find_images(folder: Path) -> list[Path]:
    """List the images in a folder and below it, by name, leaving out hidden ones and overlays."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    images = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name.endswith(OVERLAY_SUFFIX):
            continue
        if entry.is_dir():
            images += find_images(entry)
        elif entry.suffix.lower() in _SUFFIXES:
            images.append(entry)
    return images


def require_images(folder: Path) -> list[Path]:
    """List the images in a folder that must have some."""
    if images := find_images(folder):
        return images
    raise InputError(f"{folder}: holds no TIFF, PNG, JPEG or BMP image")


def read_image(path: Path) -> Pixels:
    """Read a file as one grey channel at its full bit depth, or say why it cannot be judged."""
    try:
        with Image.open(path, formats=_FORMATS) as header:
            check_size(header.height, header.width)
            if (pages := getattr(header, "n_frames", 1)) > 1:
                raise InspectionError(f"holds {pages} pages; save one image a file")
            pixels = _decode(path, header)
    except UnidentifiedImageError as error:
        raise InspectionError("is not a whole TIFF, PNG, JPEG or BMP image") from error
    except InspectionError:
        raise
    except Exception as error:
        # Decoders raise nearly anything on a damaged file.
        problem = getattr(error, "strerror", None) or f"is damaged or cut short ({error})"
        raise InspectionError(problem) from error
    if pixels is None:
        raise InspectionError("is damaged or cut short")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InspectionError(f"has {pixels.dtype} pixels; save it as unsigned 8 or 16 bits")
    return pixels


def _decode(path: Path, header: Image.Image) -> NDArray[Any] | None:
    """Use a decoder that fails on damage. OpenCV fills it in, in JPEG and in 8-bit TIFF."""
    if header.format == "JPEG":
        grey: NDArray[Any] = simplejpeg.decode_jpeg(path.read_bytes(), "gray", strict=True)
        return grey[..., 0]
    tags = header.tag_v2 if isinstance(header, TiffImagePlugin.TiffImageFile) else {}
    if tags and max(tags.get(TiffImagePlugin.BITSPERSAMPLE, [1])) <= 8:
        return np.array(header.convert("L"))
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)
    white_is_zero = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO
    return cv2.bitwise_not(pixels) if white_is_zero and pixels is not None else pixels
