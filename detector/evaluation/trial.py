"""Running a model over labelled images, fairly."""

from collections.abc import Iterable, Sequence

from detector.choices import Split
from detector.data.dataset import Item, classes_of
from detector.data.duplicates import signature
from detector.data.splits import Entry, describe_leak, manifest_of
from detector.errors import InputError, InspectionError
from detector.evaluation.matching import Comparison
from detector.evaluation.scores import Scores, as_one_class
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.engine import Engine

_AP_FLOOR = 0.005  # average precision counts weak indications too


def choose_items(model: Model, items: Sequence[Item], split: Split) -> tuple[list[Item], list[str]]:
    """Pick the images to judge on, with what a reader of the figures must know.

    Given the very folder that the model was trained from, these are the ones that it held out.
    """
    manifest = manifest_of(model)
    entries = [
        Entry(name=i.name, split=split, signature=signature(i.example.pixels)) for i in items
    ]
    chosen, notes = list(zip(items, entries, strict=True)), []
    known = {(entry.name, entry.signature): entry.split for entry in manifest}
    splits = [known.get((entry.name, entry.signature)) for entry in entries]
    if split in splits and not set(splits) <= {split, None}:
        chosen = [pair for pair, its in zip(chosen, splits, strict=True) if its in (split, None)]
        notes.append(f"left out {len(items) - len(chosen)} images of the model's other splits")
    if leak := describe_leak(manifest, [entry for _, entry in chosen]):
        notes.append(leak)
    if foreign := sorted(set(classes_of(item for item, _ in chosen)) - set(model.card.classes)):
        notes.append(f"the model has no class {', '.join(foreign)}, so all classes count as one")
    return [item for item, _ in chosen], notes


def try_model(
    model: Model, engine: Engine, items: Iterable[Item], pixel_mm: float | None = None
) -> Scores:
    """Inspect each image just as the line would."""
    detector, frames = (
        Detector(engine, model.card, floor=_AP_FLOOR, pixel_mm=pixel_mm, outlines=False),
        [],
    )
    for item in items:
        try:
            found = detector.detect(item.example.pixels).indications
        except InspectionError as error:
            raise InputError(f"{item.name}: {error}") from error
        frames.append(Comparison(found, item.example.flaws))
    if any(flaw.name not in model.card.classes for frame in frames for flaw in frame.flaws):
        frames = list(map(as_one_class, frames))
    return Scores.of(frames, model.card.review_score)
