"""An evaluation as one HTML file that needs nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from detector.arrays import FloatArray, Pixels
from detector.data.dataset import Item
from detector.evaluation import plots
from detector.evaluation.matching import Comparison
from detector.evaluation.pages import fill
from detector.evaluation.scores import Scores
from detector.models.model import Model
from detector.overlay import Picture, draw_indications, to_picture

_PICTURES = 8
_SIDE_PX = 320
_LABEL_BGR = (90, 255, 90)


@dataclass(frozen=True)
class _Figure:
    image: bytes
    caption: str


def render(
    model: Model,
    data: str,
    items: Sequence[Item],
    scores: Scores,
    notes: list[str],
    pixel_mm: float | None,
) -> str:
    """Lay out the figures of `scores`, whose frames are `items`."""
    return fill(
        Path(__file__).with_name("report.html"),
        model=model,
        data=data,
        scores=scores,
        notes=notes,
        curves=plots.precision_recall(scores.curves) if scores.curves else None,
        confusion=plots.confusion_matrix(*scores.confusion()),
        misses=list(_misses(items, scores)),
        false_calls=list(_false_calls(items, scores)),
        heat_maps=list(_heat_maps(model, items, scores, pixel_mm)) if model.weights else [],
    )


def _misses(items: Sequence[Item], scores: Scores) -> Iterator[_Figure]:
    """Show the flaws with no indication at the threshold, largest first, one an image."""
    worst = []
    for number, frame in enumerate(scores.frames):
        found = set(frame.by_centre()[frame.found.scores >= scores.threshold].tolist())
        sizes = np.prod(frame.flaw_xyxy[:, 2:] - frame.flaw_xyxy[:, :2], axis=1).tolist()
        worst += sorted((size, number, n) for n, size in enumerate(sizes) if n not in found)[-1:]
    for _, number, n in sorted(worst, reverse=True)[:_PICTURES]:
        item, frame = items[number], scores.frames[number]
        image = _close_up(item.example.pixels, frame, frame.flaw_xyxy[n], scores.threshold)
        yield _Figure(image, f"{item.name}: {item.example.flaws[n].name}")


def _false_calls(items: Sequence[Item], scores: Scores) -> Iterator[_Figure]:
    worst = []
    for number, frame in enumerate(scores.frames):
        wrong = np.flatnonzero((frame.by_centre() < 0) & (frame.found.scores >= scores.threshold))
        worst += [(float(frame.found.scores[n]), number, n) for n in wrong[:1]]
    for score, number, n in sorted(worst, reverse=True)[:_PICTURES]:
        item, frame = items[number], scores.frames[number]
        image = _close_up(item.example.pixels, frame, frame.found.xyxy[n], scores.threshold)
        yield _Figure(image, f"{item.name}: {frame.found.names[n]} {score:.2f}")


def _heat_maps(
    model: Model, items: Sequence[Item], scores: Scores, pixel_mm: float | None
) -> Iterator[_Figure]:
    """Show evenly spread flawed images."""
    from detector.evaluation.attention import attention
    from detector.models.convert import to_network

    network = to_network(model)
    flawed = [number for number, item in enumerate(items) if item.example.flaws]
    for number in flawed[:: max(1, len(flawed) // _PICTURES)][:_PICTURES]:
        item, frame = items[number], scores.frames[number]
        heat = attention(network, model.card, item.example.pixels, pixel_mm)
        image = _close_up(item.example.pixels, frame, frame.flaw_xyxy[0], np.inf, heat)
        yield _Figure(image, item.name)


def _close_up(
    pixels: Pixels,
    frame: Comparison,
    xyxy: FloatArray,
    threshold: float,
    heat: FloatArray | None = None,
) -> bytes:
    """Draw the surroundings of a box, with the labels in green and the indications in yellow."""
    size = np.array(pixels.shape[::-1])
    span = np.minimum(size, max(200, round(1.3 * (xyxy[2:] - xyxy[:2]).max())))
    left, top = corner = ((xyxy[:2] + xyxy[2:] - span) / 2).clip(0, size - span).astype(int)
    area, scale = np.s_[top : top + span[1], left : left + span[0]], _SIDE_PX / span.max()
    picture: Picture = to_picture(pixels[area])
    if heat is not None:
        colours = cv2.applyColorMap((255 * heat[area]).astype(np.uint8), cv2.COLORMAP_TURBO)
        picture = cv2.addWeighted(picture, 0.55, colours, 0.45, 0)
    picture = cv2.resize(picture, np.maximum(1, span * scale).round().astype(int).tolist())
    for box in ((frame.flaw_xyxy - np.tile(corner, 2)) * scale).astype(int).tolist():
        cv2.rectangle(picture, box[:2], box[2:], _LABEL_BGR)
    called = frame.found[frame.found.scores >= threshold]
    moved = replace(called, xyxy=((called.xyxy - np.tile(corner, 2)) * scale).astype(np.float32))
    in_view = (moved.xyxy[:, 2:] > 0).all(axis=1) & (moved.xyxy[:, :2] < span * scale).all(axis=1)
    labelled = [(f"{one.name} {one.score:.2f}", one.outline.points_xy) for one in moved[in_view]]
    draw_indications(picture, labelled)
    return cv2.imencode(".jpg", picture)[1].tobytes()
