"""DICOM and DICONDE, through pydicom."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.filereader import read_file_meta_info
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import iter_pixels

from detector.choices import Polarity
from detector.errors import InspectionError
from detector.images.limits import check_size
from detector.images.page import Page

# pydicom's own decoders for these are GPL, or absent.
_DECODERS: dict[str, Callable[[bytes], NDArray[Any]]] = {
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
    frames = _compressed(path, count) if syntax in _DECODERS else iter_pixels(path)
    for _, stored in zip(range(count), frames, strict=True):
        yield replace(_displayed(stored, header), count=count)


def _compressed(path: Path, count: int) -> Iterator[NDArray[Any]]:
    whole = pydicom.dcmread(path)
    for frame in generate_frames(whole.PixelData, number_of_frames=count):
        if _END_OF_IMAGE not in frame[-4:]:  # the JPEG decoder would fill the rest with grey
            raise InspectionError("is cut short")
        stored = _DECODERS[whole.file_meta.TransferSyntaxUID](frame)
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
    inverted = rises == falls_on_screen
    if header.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(stored, header)
    elif header.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, header)
    page = Page.of(values).inverted() if inverted else Page.of(values)
    if not (sign := _attribute(header, "PixelIntensityRelationshipSign")):
        return page
    # The sign speaks of the stored values: with 1, more radiation gives a higher one.
    order = np.argmin(stored), np.argmax(stored)
    follows_stored = page.pixels.flat[order[0]] <= page.pixels.flat[order[1]]
    bright = follows_stored == (sign > 0)
    return replace(page, polarity=Polarity.VOIDS_BRIGHT if bright else Polarity.VOIDS_DARK)


def _attribute(header: pydicom.Dataset, keyword: str) -> Any:
    """Find an attribute at the top, or where a multi-frame file keeps it for all its frames."""
    groups = header.get("SharedFunctionalGroupsSequence", [])[:1]
    nested = (element for group in groups for element in group.iterall())
    shared = next((element.value for element in nested if element.keyword == keyword), None)
    return header.get(keyword, shared)
