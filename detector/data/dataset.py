"""A folder of labelled images, in whichever format and arrangement it comes."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from detector.arrays import Pixels
from detector.choices import Polarity, Split
from detector.correction.bad_pixels import BadPixels
from detector.data.formats.box import Box, read_text
from detector.data.formats.coco import CocoLabels
from detector.data.formats.gdxray import GdxrayLabels
from detector.data.formats.voc import read_voc
from detector.data.formats.yolo import YoloLabels
from detector.errors import InputError
from detector.images.folders import require_images
from detector.images.page import Page
from detector.images.reader import require_pages
from detector.labels import Example

_SPLIT_WORDS = {
    Split.TRAIN: re.compile(r"(^|[_ -])train(ing)?\d*$", re.IGNORECASE),
    Split.VAL: re.compile(r"(^|[_ -])val(id|idation)?\d*$", re.IGNORECASE),
    Split.TEST: re.compile(r"(^|[_ -])test(ing)?\d*$", re.IGNORECASE),
}


@dataclass(frozen=True, eq=False)
class Item:
    """One labelled image, in memory."""

    name: str
    """Its path inside the folder."""
    example: Example
    split: Split | None
    """The split that the folder's own arrangement puts it in."""


def load_items(
    folder: Path,
    polarity: Polarity = Polarity.VOIDS_BRIGHT,
    *,
    unlabelled_are_sound: bool = False,
    only: Split | None = None,
) -> list[Item]:
    """Read a folder's images and labels, or `only` one split of it if it has that one."""
    paths = require_images(folder)
    coco = CocoLabels(folder, paths)
    listed, splits = _image_sets(folder), {}
    for path in paths:
        names = list(path.relative_to(folder).parts[:-1])
        names += [coco.file_of[path].stem] if path in coco.file_of else []
        splits[path] = listed.get(path.stem) or _split_named(names)
    if only and only in splits.values():
        paths = [path for path in paths if splits[path] is only]

    labels = read_labels(folder, paths, coco, unlabelled_are_sound=unlabelled_are_sound)

    def load(path: Path) -> list[Item]:
        name, boxes = path.relative_to(folder).as_posix(), labels[path]
        pages = list(require_pages(path))
        if boxes and len(pages) > 1:
            raise InputError(f"{path}: has {len(pages)} pages, and its labels do not say which")
        flaws = [box.as_flaw(pages[0].pixels.shape) for box in boxes]
        return [Item(name, Example(_filled(p, polarity), flaws), splits[path]) for p in pages]

    with ThreadPoolExecutor() as pool:
        return [item for items in pool.map(load, paths) for item in items]


def read_labels(
    folder: Path,
    paths: Sequence[Path],
    coco: CocoLabels | None = None,
    *,
    unlabelled_are_sound: bool,
) -> dict[Path, list[Box]]:
    """Read the labels of a folder's images, in whichever format each has them."""
    readers = coco or CocoLabels(folder, paths), GdxrayLabels(), read_voc, YoloLabels()
    labels: dict[Path, list[Box] | None] = {
        path: next((boxes for read in readers if (boxes := read(path)) is not None), None)
        for path in paths
    }
    if not unlabelled_are_sound and (bare := [p for p, boxes in labels.items() if boxes is None]):
        raise InputError(
            f"{bare[0]}: has no label in YOLO, COCO, Pascal VOC or GDXray form ({len(bare)} of "
            f"{len(paths)} images have none); label or remove them, or if they show sound parts, "
            "say so with --unlabelled-are-sound"
        )
    return {path: boxes or [] for path, boxes in labels.items()}


def _filled(page: Page, polarity: Polarity) -> Pixels:
    """Show a page as the line would: with voids bright, and missing pixels filled in."""
    pixels = page.upright(polarity)
    if page.missing is not None:
        BadPixels(page.missing).mend(pixels)
    return pixels


def load_good(folder: Path, polarity: Polarity) -> list[Item]:
    """Read a folder of good parts, and refuse it if a label says otherwise."""
    items = load_items(folder, polarity, unlabelled_are_sound=True)
    if flawed := [item.name for item in items if item.example.flaws]:
        raise InputError(
            f"{folder / flawed[0]}: is labelled as flawed, but --good is for good parts only "
            f"({len(flawed)} of {len(items)} images are); move those out, and give them as DATA"
        )
    depths = {8 * item.example.pixels.itemsize: item.name for item in items}
    if len(depths) > 1:
        raise InputError(
            f"{folder}: {depths[8]} has 8 bits and {depths[16]} has 16; save them as the line does"
        )
    return items


def classes_of(items: Iterable[Item]) -> tuple[str, ...]:
    """List the classes that are labelled, by name."""
    return tuple(sorted({flaw.name for item in items for flaw in item.example.flaws}))


def _split_named(names: Sequence[str]) -> Split | None:
    matches = (s for name in names for s, word in _SPLIT_WORDS.items() if word.search(name))
    return next(matches, None)


def _image_sets(folder: Path) -> dict[str, Split]:
    """Read Pascal VOC's own lists of which image is in which split."""
    lists = {split: folder / f"ImageSets/Main/{split}.txt" for split in Split}
    return {
        stem.strip(): split
        for split, path in lists.items()
        if path.is_file()
        for stem in read_text(path).splitlines()
    }
