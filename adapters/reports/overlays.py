"""A verdict as pictures: each still frame with its zones and breaches, or a weld's map."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import cv2
import numpy as np

from agent.inspection.conditioning import Radiograph
from agent.rules.layout import Layout
from agent.values.scenes import Scene
from agent.values.verdicts import FrameResult, Outcome, Verdict
from detector.arrays import Pixels
from detector.overlay import (
    Picture,
    draw_indications,
    draw_line,
    draw_zones,
    to_picture,
    with_caption,
)

_COLOURS = {
    Outcome.ACCEPT: (60, 130, 30),
    Outcome.REVIEW: (0, 120, 190),
    Outcome.REJECT: (40, 40, 190),
    Outcome.FAULT: (130, 50, 110),
}
_BREACH, _RULER = (60, 60, 255), (255, 255, 255)
_LONGEST_MAP_PX, _MAP_MARGIN_PX = 30_000, 120


def pictures(
    verdict: Verdict,
    frames: Callable[[], Iterable[Radiograph]],
    results: Sequence[FrameResult],
    layouts: Mapping[str, Layout],
) -> Iterator[tuple[Scene, Picture]]:
    """Draw each scene. `results` say where a film's frames lie."""
    stills = {(scene.view, scene.page): scene for scene in verdict.scenes if scene.page is not None}
    for frame in frames() if stills else ():
        view = frame.id.view or verdict.scenes[0].view
        if scene := stills.get((view, frame.id.index)):
            yield scene, _overlay(verdict, scene, frame, layouts[view])
    for scene in (scene for scene in verdict.scenes if scene.page is None):
        own = (frame for frame in frames() if frame.id.view in (None, scene.view))
        yield scene, _weld_map(verdict, scene, own, [r for r in results if r.view == scene.view])


def _overlay(verdict: Verdict, scene: Scene, frame: Radiograph, layout: Layout) -> Picture:
    picture = to_picture(_as_it_came(frame))
    draw_zones(picture, layout.lines(scene.pose))
    _mark(picture, verdict, scene)
    return _captioned(picture, verdict)


def _weld_map(
    verdict: Verdict, scene: Scene, frames: Iterable[Radiograph], results: Sequence[FrameResult]
) -> Picture:
    """Join a film's frames into one strip of the weld, with a ruler. Overlaps are averaged."""
    positions = {one.index: one.position for one in results if one.position}
    length = min(round(scene.own_px), _LONGEST_MAP_PX)
    half = _MAP_MARGIN_PX + round(np.abs(scene.indications.xyxy[:, 1::2]).max(initial=0))
    half = max(half, *(round(2 * one.margin_px) for one in positions.values()), 0)
    sums, counts = np.zeros((2, 2 * half, max(length, 32)), np.float32)
    for frame in frames:
        if not (position := positions.get(frame.id.index)):
            continue
        left = max(0, int(position.start_px - scene.origin_px) - half)
        if (width := min(length, int(position.end_px - scene.origin_px) + half) - left) > 0:
            warp = position.pose.matrix + np.outer([-scene.origin_px - left, half], [0, 0, 1])
            values = _as_it_came(frame).astype(np.float32)
            for total, some in ((sums, values), (counts, np.ones_like(values))):
                total[:, left : left + width] += cv2.warpAffine(some, warp, (width, 2 * half))
    mean, seen = sums / np.maximum(counts, 1e-6), counts > 0.5
    darkest = mean[seen].min() if seen.any() else 0
    scale = 65_535 / max(1, mean.max())
    picture = to_picture((np.where(seen, mean, darkest) * scale).astype(np.uint16))
    _mark(picture, verdict, scene, half)
    _ruler(picture, scene)
    return _captioned(picture, verdict)


def _as_it_came(frame: Radiograph) -> Pixels:
    return ~frame.pixels if frame.inverted else frame.pixels


def _mark(picture: Picture, verdict: Verdict, scene: Scene, down_px: int = 0) -> None:
    listed = [one for one in verdict.indications if one.scene is scene]
    numbers = {one.number for one in listed}
    for breach in (reason.breach for reason in verdict.reasons):
        if breach and breach.region and breach.indications[0] in numbers:
            ring = np.add([*breach.region, breach.region[0]], (0, down_px))
            draw_line(picture, ring, _BREACH, breach.rule, weight=2)
    labelled = [(f"{one.number} {one.name} {one.score:.2f}", one.outline) for one in listed]
    draw_indications(
        picture,
        [(label, o.points_xy + np.array([0, down_px], np.float32)) for label, o in labelled],
    )


def _ruler(picture: Picture, scene: Scene) -> None:
    unit, per_px = ("mm", scene.pixel_mm) if scene.pixel_mm else ("px", 1.0)
    step, first_px = 10 ** np.ceil(np.log10(70 * per_px)), scene.origin_px - scene.start_px
    last = (first_px + picture.shape[1]) * per_px
    for place in np.arange(np.ceil(first_px * per_px / step) * step, last, step):
        x, bottom = place / per_px - first_px, len(picture)
        draw_line(picture, np.array([[x, bottom - 8], [x, bottom]]), _RULER, f"{place:g} {unit}")


def _captioned(picture: Picture, verdict: Verdict) -> Picture:
    lines = [verdict.outcome.upper(), *(reason.message for reason in verdict.reasons)]
    return with_caption(picture, lines, _COLOURS[verdict.outcome])
