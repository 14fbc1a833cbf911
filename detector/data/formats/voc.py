"""Pascal VOC: one XML file for each image."""

from pathlib import Path
from xml.etree import ElementTree

from detector.data.formats.box import MOST_LABEL_MIB, Box, beside_or_parallel
from detector.errors import InputError, check_bytes

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(image: Path) -> list[Box] | None:
    """Read the file of the image's own name; the name written inside is often stale."""
    if not (path := beside_or_parallel(image, ".xml", ["annotations", "Annotations", "labels"])):
        return None
    check_bytes(path, path.stat().st_size, MOST_LABEL_MIB)
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: {error}") from error
    if root.tag != "annotation":
        raise InputError(f"{path}: is not a Pascal VOC file, which starts with <annotation>")
    boxes = []
    for number, item in enumerate(root.iter("object"), start=1):
        where = f"{path}: object {number}"
        try:
            xyxy = [float(item.findtext(f"bndbox/{key}", "")) for key in _CORNERS]
        except ValueError as error:
            raise InputError(f"{where}: has a bad corner ({error})") from error
        boxes.append(Box(where, item.findtext("name", "").strip(), xyxy))
    return boxes
