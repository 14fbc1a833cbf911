"""TIFF, through tifffile."""

import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from detector.errors import InspectionError
from detector.images.limits import MAX_PAGES, MAX_PIXELS, check_size
from detector.images.page import Page

_MOST_CHANNELS = 4
_COLOURS = {PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE, PHOTOMETRIC.RGB}

# It logs damage and reads on. What matters is checked here, and becomes the file's fault.
logging.getLogger("tifffile").disabled = True


def read_tiff(path: Path) -> Iterator[Page]:
    """Check every page's header, then decode the pages one by one. Thumbnails are left out."""
    with TiffFile(path) as file:
        listed = [page.aspage() for page in itertools.islice(file.pages, MAX_PAGES + 1)]
        pages = [page for page in listed if not (page.is_reduced or page.is_mask)]
        if not pages or any(page.subifds and page.is_reduced for page in listed):
            raise InspectionError(
                "shows only a preview, or hides an image behind one; save it plain"
            )
        for page in pages:
            check_size(page.imagelength, page.imagewidth, len(listed))
            _check_layout(page, file.filehandle.size)
        if not _ends_properly(file):
            raise InspectionError("is cut short, or some of its pages have no header")
        for page in pages:
            yield replace(_decode(page), count=len(pages))


def _check_layout(page: TiffPage, file_bytes: int) -> None:
    if page.samplesperpixel > _MOST_CHANNELS or page.imagedepth > 1:
        raise InspectionError("is a volume or has more than four channels; save it as pages")
    if math.prod(page.chunks) > _MOST_CHANNELS * MAX_PIXELS:
        raise InspectionError("has tiles that are over the limit of 8192x8192")
    if page.photometric not in _COLOURS and not page.is_jfif and page.jpegtables is None:
        raise InspectionError("is neither grey nor RGB; save it as grey")
    # tifffile would fill a strip that was never written with zeros.
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    whole = all(start and size and start + size <= file_bytes for start, size in pieces)
    if not whole or len(pieces) < math.prod(page.chunked):
        raise InspectionError("is cut short")


def _ends_properly(file: TiffFile) -> bool:
    """Whether the last page points to no other, and no more lie behind it without a header."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    ends = file.filehandle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize)
    packed = any(series.get("truncated") for series in file.shaped_metadata or ())
    return bool(
        ends and not packed and len(file.pages) >= (file.imagej_metadata or {}).get("images", 1)
    )


def _decode(page: TiffPage) -> Page:
    values = page.asarray(maxworkers=1)
    if page.axes.startswith("S"):
        values = np.moveaxis(values, 0, -1)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        values = page.colormap.T[values]
    read = Page.of(values)
    return read.inverted() if page.tags.valueof(262) == PHOTOMETRIC.MINISWHITE else read
