"""Keeping what is trained on apart from what is judged on: by part, clip or film."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

import numpy as np
from pydantic import TypeAdapter, ValidationError

from detector.choices import Split
from detector.data.dataset import Item, classes_of
from detector.data.duplicates import duplicates, signature
from detector.errors import InputError
from detector.grouping import groups_of
from detector.models.model import Model
from detector.schema import Schema

logger = logging.getLogger(__name__)

_NAMED_IN_A_WARNING = 5
_OVERSHOOT = 1.2


class Entry(Schema):
    """One image of the data that a model was made from. A model file lists them all."""

    name: str
    split: Split
    signature: str


MANIFEST = TypeAdapter(list[Entry])


def manifest_of(model: Model) -> list[Entry]:
    """List the images that a model was made from."""
    try:
        return MANIFEST.validate_json(model.split_json)
    except ValidationError as error:
        raise InputError(f'model "{model.name}": its split.json is damaged') from error


def split_items(items: Sequence[Item], hold_out: float, seed: int) -> list[Entry]:
    """Follow the folder's own splits. With no `val` there, hold out a share of its groups."""
    signatures = [signature(item.example.pixels) for item in items]
    splits = [item.split or Split.TRAIN for item in items]
    if hold_out and Split.VAL not in splits:
        free = [n for n, split in enumerate(splits) if split is Split.TRAIN]
        twins = duplicates(*[[signatures[n] for n in free]] * 2)
        for n in _hold_out([items[n] for n in free], twins, hold_out, seed):
            splits[free[n]] = Split.VAL
    entries = [
        Entry(name=item.name, split=split, signature=mark)
        for item, split, mark in zip(items, splits, signatures, strict=True)
    ]
    if leak := describe_leak(entries, [e for e in entries if e.split is not Split.TRAIN]):
        logger.warning("%s", leak)
    return entries


def describe_leak(manifest: Sequence[Entry], judged: Sequence[Entry]) -> str | None:
    """Name the images that are judged on although their like was trained on."""
    trained = [entry for entry in manifest if entry.split is Split.TRAIN]
    pairs = dict(duplicates(*([e.signature for e in some] for some in (judged, trained))))
    if not pairs:
        return None
    names = [f"{judged[one].name} = {trained[other].name}" for one, other in pairs.items()]
    more = ", ..." if len(names) > _NAMED_IN_A_WARNING else ""
    return (
        f"{len(pairs)} of {len(judged)} images to judge on repeat a training image, so the figures "
        f"will flatter the model: {', '.join(names[:_NAMED_IN_A_WARNING])}{more}"
    )


def _top_folder(path: PurePosixPath) -> str:
    plain = [p for p in path.parts[:-1] if p.lower() not in ("images", "jpegimages", "train")]
    return plain[0] if plain else ""


def _original(path: PurePosixPath) -> str:
    """Drop the mark that Roboflow gives each augmented copy."""
    return str(path.parent / path.stem.partition(".rf.")[0])


def _name_without_number(path: PurePosixPath) -> str:
    return re.sub(r"[-_ .]\d+(_[a-z]{3,4})?$", "", _original(path))


_GROUPINGS: dict[str, Callable[[PurePosixPath], str]] = {
    "folder": _top_folder,
    "file name without its number": _name_without_number,
    "image": _original,
}


def _hold_out(
    items: Sequence[Item], twins: Sequence[tuple[int, int]], share: float, seed: int
) -> list[int]:
    """Use the coarsest grouping that leaves every class to train on and a flaw to judge on."""
    for grouping, key in _GROUPINGS.items():
        firsts: dict[str, int] = {}
        links = [(n, firsts.setdefault(key(PurePosixPath(i.name)), n)) for n, i in enumerate(items)]
        groups = defaultdict(list)
        for n, group in enumerate(groups_of(len(items), *np.array([*links, *twins]).T)[1]):
            groups[group].append(n)
        classes = {g: Counter(classes_of(items[n] for n in some)) for g, some in groups.items()}
        left, held = sum(classes.values(), Counter()), list[int]()
        for group in np.random.default_rng(seed).permutation(len(groups)):
            most = min(len(items) / 2, _OVERSHOOT * share * len(items) if held else len(items))
            fits = len(held) + len(groups[group]) <= most
            if len(held) < share * len(items) and fits and all(left[c] > 1 for c in classes[group]):
                held += groups[group]
                left -= classes[group]
        if classes_of(items[n] for n in held):
            logger.info(
                "holding out %d of %d images, grouped by %s", len(held), len(items), grouping
            )
            return held
    logger.warning("too few images to hold any out; all are trained on")
    return []
