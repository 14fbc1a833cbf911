"""COCO: JSON files that each list many images and their boxes."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, ValidationError

from detector.data.formats.box import Box, read_text
from detector.errors import InputError
from detector.schema import explain


class _Image(BaseModel):
    id: int | str
    file_name: str


class _Category(BaseModel):
    id: int | str
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


class CocoLabels:
    """Reads every COCO file in a folder, or in `annotations` beside it or beside its parent."""

    def __init__(self, folder: Path, images: Sequence[Path]) -> None:
        self.file_of: dict[Path, Path] = {}
        """The label file that lists each image."""
        self._boxes: dict[Path, list[Box]] = {}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for image in images:
            self._by_name[image.name].append(image)
        beside = [
            path
            for parent in folder.absolute().parents[:2]
            for path in sorted(parent.glob("[aA]nnotations/*.json"))
            if folder.absolute().name in path.stem or folder.absolute().name.lower() == "images"
        ]
        for path in [*sorted(folder.rglob("[!.]*.json")), *beside]:
            if '"categories"' in (text := read_text(path)) and '"annotations"' in text:
                self._read(path, text)

    def __call__(self, image: Path) -> list[Box] | None:
        return self._boxes.get(image)

    def _read(self, path: Path, text: str) -> None:
        try:
            content = _File.model_validate_json(text)
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)[:300]}") from error
        names = {category.id: category.name.strip() for category in content.categories}
        images = {entry.id: self._locate(path, entry.file_name) for entry in content.images}
        for image in images.values():
            if (other := self.file_of.setdefault(image, path)) != path:
                raise InputError(f"{image}: both {other} and {path} label it; keep one of them")
            self._boxes[image] = []
        for number, annotation in enumerate(content.annotations, start=1):
            where, (x, y, width, height) = f"{path}: annotation {number}", annotation.bbox
            if annotation.image_id not in images or annotation.category_id not in names:
                raise InputError(f"{where}: its image_id or category_id is not listed")
            box = Box(where, names[annotation.category_id], [x, y, x + width, y + height])
            self._boxes[images[annotation.image_id]].append(box)

    def _locate(self, path: Path, file_name: str) -> Path:
        """Find a listed image. Of several with its name, take the one that its file points to."""
        listed = PureWindowsPath(file_name)  # which takes both kinds of slash

        def closeness(image: Path) -> tuple[int, bool, int]:
            ending = _in_common(image.parts[::-1], listed.parts[::-1])
            shared = _in_common(image.absolute().parts, path.absolute().parts)
            return ending, image.parent.name in path.stem, shared

        ranked = sorted(self._by_name[listed.name], key=closeness, reverse=True)
        if not ranked or closeness(ranked[0]) in map(closeness, ranked[1:]):
            raise InputError(f"{path}: lists {file_name}, but no single image has that name")
        return ranked[0]


def _in_common(one: Sequence[str], other: Sequence[str]) -> int:
    return len(list(itertools.takewhile(bool, map(operator.eq, one, other))))
