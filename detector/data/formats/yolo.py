"""YOLO: one text file for each image, with a class number and a box or polygon a line."""

import functools
from pathlib import Path

import yaml

from detector.data.formats.box import Box, beside_or_parallel, read_text, rows_of_numbers
from detector.errors import InputError

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names")
_LEVELS = 3  # from labels/train up to the folder that holds data.yaml


class YoloLabels:
    """Takes class names from a YAML file or `classes.txt` nearby; with neither, numbers serve."""

    def __init__(self) -> None:
        self._names = functools.cache(_find_names)

    def __call__(self, image: Path) -> list[Box] | None:
        if not (path := beside_or_parallel(image, ".txt", ["labels", "Labels"])):
            return None
        names, boxes = self._names(path.parent), []
        for where, (number, *values) in rows_of_numbers(path):
            if not number.is_integer() or number < 0 or (names and number not in names):
                raise InputError(f"{where}: there is no class {number:g}")
            if len(values) == 4:
                x, y, width, height = values
                xs, ys = [x - width / 2, x + width / 2], [y - height / 2, y + height / 2]
            elif len(values) >= 6 and len(values) % 2 == 0:
                xs, ys = sorted(values[0::2]), sorted(values[1::2])
            else:
                raise InputError(f"{where}: must be class, x, y, width and height, or a polygon")
            name = names.get(int(number), str(int(number)))
            boxes.append(Box(where, name, [xs[0], ys[0], xs[-1], ys[-1]], relative=True))
        return boxes


def _find_names(start: Path) -> dict[int, str]:
    for folder in [start, *start.parents][:_LEVELS]:
        for path in sorted(folder.glob("*.y*ml")):
            try:
                content = yaml.load(read_text(path), yaml.BaseLoader)
                if isinstance(content, dict) and (names := content.get("names")):
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    return {int(number): str(name) for number, name in pairs}
            except (yaml.YAMLError, ValueError) as error:
                raise InputError(f"{path}: {' '.join(str(error).split())}") from error
        for path in (folder / name for name in _NAME_LISTS):
            if path.is_file():
                lines = filter(None, map(str.strip, read_text(path).splitlines()))
                return dict(enumerate(lines))
    return {}
