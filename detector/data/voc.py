"""Pascal VOC labels: one XML file for each image."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from detector.errors import InputError
from detector.labels import Flaw

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find_labels(image: Path) -> Path:
    """Find an image's label file, beside it or in a neighbouring folder `annotations`."""
    for folder in (image.parent, *(image.parent.parent / f"{a}nnotations" for a in "aA")):
        if (path := folder / f"{image.stem}.xml").is_file():
            return path
    raise InputError(
        f"{image}: has no label file {image.stem}.xml; a sound part needs one with no objects"
    )


def read_labels(path: Path) -> list[Flaw]:
    """Read the flaws of one image."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: {error}") from error
    if root.tag != "annotation":
        raise InputError(f"{path}: is not a Pascal VOC file, which starts with <annotation>")
    flaws = []
    for number, item in enumerate(root.findall("object"), start=1):
        name = item.findtext("name", "").strip()
        try:
            xyxy = np.array([item.findtext(f"bndbox/{key}", "") for key in _CORNERS], np.float32)
        except ValueError as error:
            raise InputError(f"{path}: object {number} has a bad corner ({error})") from error
        if not name or not np.isfinite(xyxy).all() or (xyxy[2:] <= xyxy[:2]).any():
            raise InputError(f"{path}: object {number} needs a name, and a box with an area")
        flaws.append(Flaw.from_box(name, xyxy))
    return flaws
