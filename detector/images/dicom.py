"""DICOM and DICONDE, through pydicom."""

import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.filereader import read_file_meta_info
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import get_expected_length, iter_pixels

from detector.arrays import BoolArray
from detector.choices import Polarity
from detector.errors import InspectionError
from detector.images.limits import check_size
from detector.images.page import Page

# pydicom's own decoders for these are GPL, or absent.
_DECODERS: dict[str, Callable[..., NDArray[Any]]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, imagecodecs.jpeg_decode),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode),
}
_END_OF_IMAGE = b"\xff\xd9"

# Files from real systems are full of small departures from the standard.
warnings.filterwarnings("ignore", module=r"pydicom\.")


def read_dicom(path: Path) -> Iterator[Page]:
    """Decode the frames one by one, with their rescale and photometric interpretation."""
    syntax = read_file_meta_info(path).TransferSyntaxUID
    if syntax.is_deflated:
        raise InspectionError("is deflated, so its size cannot be checked; save it another way")
    header = pydicom.dcmread(path, stop_before_pixels=True)
    if "Rows" not in header:
        raise InspectionError("holds no image, or is cut short")
    count = int(header.get("NumberOfFrames") or 1)
    check_size(header.Rows, header.Columns, count)
    if not syntax.is_compressed and _spare_bytes(path, header) >= header.Rows * header.Columns:
        raise InspectionError("holds more frames than its header says")
    frames = _compressed(path, count) if syntax in _DECODERS else iter_pixels(path)
    for _, stored in zip(range(count), frames, strict=True):
        yield replace(_displayed(stored, header), count=count)


def _spare_bytes(path: Path, header: pydicom.Dataset) -> int:
    data = pydicom.dcmread(path, defer_size=1024).get_item("PixelData", keep_deferred=True)
    return int(getattr(data, "length", 0) - get_expected_length(header))


def _compressed(path: Path, count: int) -> Iterator[NDArray[Any]]:
    whole = pydicom.dcmread(path)
    for frame in generate_frames(whole.PixelData, number_of_frames=count):
        if _END_OF_IMAGE not in frame[-4:]:  # the JPEG decoder would fill the rest with grey
            raise InspectionError("is cut short")
        # The stream states a size of its own, which must not be what memory is taken for.
        if (decode := _DECODERS[whole.file_meta.TransferSyntaxUID]) is imagecodecs.jpeg2k_decode:
            check_size(*Image.open(io.BytesIO(frame), formats=["JPEG2000"]).size[::-1])
            stored = decode(frame)
        else:
            stored = decode(
                frame, out=bytearray(2 * whole.Rows * whole.Columns * whole.SamplesPerPixel)
            )
        if stored.shape[:2] != (whole.Rows, whole.Columns):
            raise InspectionError("holds an image of another size than its header says")
        if whole.PixelRepresentation:  # these formats keep a signed value's bits as unsigned
            spare = 8 * stored.itemsize - whole.BitsStored
            stored = (stored << spare).view(f"i{stored.itemsize}") >> spare
        yield stored


def _displayed(stored: NDArray[Any], header: pydicom.Dataset) -> Page:
    # A linear rescale changes no contrast over noise. Only its sign matters, and counts are kept.
    values, rises = stored, float(_attribute(header, "RescaleSlope") or 1) > 0
    falls_on_screen = (header.PhotometricInterpretation == "MONOCHROME1") or (
        header.get("PresentationLUTShape") == "INVERSE"
    )
    for table in header.get("VOILUTSequence", [])[:1]:
        levels = np.frombuffer(d, "<u2") if isinstance(d := table.LUTData, bytes) else d
        falls_on_screen ^= bool(levels[0] > levels[-1])
    inverted = rises == falls_on_screen
    if header.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(stored, header)
    elif header.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, header)
    page = Page.of(values).inverted() if inverted else Page.of(values)
    if isinstance(padding := header.get("PixelPaddingValue"), int) and stored.ndim == 2:
        page = replace(page, missing=_enclosed(stored == padding))
    if not (sign := _attribute(header, "PixelIntensityRelationshipSign")):
        return page
    # The sign speaks of the stored values: with 1, more radiation gives a higher one.
    order = np.argmin(stored), np.argmax(stored)
    follows_stored = page.pixels.flat[order[0]] <= page.pixels.flat[order[1]]
    bright = follows_stored == (sign > 0)
    return replace(page, polarity=Polarity.VOIDS_BRIGHT if bright else Polarity.VOIDS_DARK)


def _enclosed(padded: BoolArray) -> BoolArray | None:
    """Padding around the picture only makes it square. Inside it, data is missing."""
    _, labels = cv2.connectedComponents(np.pad(padded, 1, constant_values=True).view(np.uint8))
    inner: BoolArray = padded & (labels[1:-1, 1:-1] != labels[0, 0])
    return inner if inner.any() else None


def _attribute(header: pydicom.Dataset, keyword: str) -> Any:
    """Find an attribute at the top, or where a multi-frame file keeps it."""
    kinds = "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"
    groups = [group for kind in kinds for group in header.get(kind, [])[:1]]
    nested = (element for group in groups for element in group.iterall())
    shared = next((element.value for element in nested if element.keyword == keyword), None)
    return header.get(keyword, shared)
