"""Computed pores in the pictures of good parts, for a curve where real flaws are too few."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from agent.inspection.conditioning import Radiograph
from agent.inspection.view_inspector import ViewInspector
from agent.line.programs import InspectionProgram
from agent.validation.trials import Target, called
from detector.arrays import DoubleArray
from detector.synthesis.sphere import with_sphere

_PICTURES = 40
_SIZES = 0.2, 5  # times the size that the model resolves
_MARGIN = 0.08  # share of each side
_TRIES = 200


@dataclass(frozen=True)
class VirtualPores:
    """Spheres, whose contrast grows with their size as a real pore's does."""

    count: int
    attenuation_per_mm: float

    def try_on(self, frames: Iterable[Radiograph], program: InspectionProgram) -> list[Target]:
        """Inspect copies of still frames, each with one pore in what is inspected."""
        first, rng = next(iter(program.inspectors)), np.random.default_rng(0)
        inspectors = ((frame, program.inspectors[frame.id.view or first]) for frame in frames)
        hosts = [
            (frame, inspector, places)
            for frame, inspector in itertools.islice(inspectors, _PICTURES)
            if not inspector.plan.film and len(places := _places(rng, frame, inspector))
        ]
        return [
            self._try(rng, frame, inspector, places[rng.choice(len(places))])
            for frame, inspector, places in itertools.islice(itertools.cycle(hosts), self.count)
        ]

    def _try(
        self, rng: np.random.Generator, frame: Radiograph, inspector: ViewInspector, xy: DoubleArray
    ) -> Target:
        detector, pixel_mm = inspector.methods[0], inspector.plan.settings.pixel_mm
        size_px = detector.resolves_px(frame.pixels.shape) * np.exp(rng.uniform(*np.log(_SIZES)))
        per_px = self.attenuation_per_mm * (pixel_mm or detector.card.pixel_mm or 0.1)
        spoilt = replace(frame, pixels=with_sphere(frame.pixels, xy, size_px, per_px))
        scene = inspector.inspect(spoilt).scene
        boxes = called(scene, inspector.plan.judge).xyxy if scene else np.empty((0, 4))
        hit = np.abs((boxes[:, :2] + boxes[:, 2:]) / 2 - xy).max(axis=1) <= size_px / 2 + 2
        return Target(size_px * (pixel_mm or 1), "mm" if pixel_mm else "px", bool(hit.any()), None)


def _places(rng: np.random.Generator, frame: Radiograph, inspector: ViewInspector) -> DoubleArray:
    """Draw points in the zones, or with none in the darker third, which is the bead or the wall."""
    pixels, size = frame.pixels, np.array(frame.pixels.shape[::-1])
    points = rng.uniform(_MARGIN * size, (1 - _MARGIN) * size, (_TRIES, 2))
    levels = pixels[points[:, 1].astype(int), points[:, 0].astype(int)]
    scene, layout = inspector.inspect(frame).scene, inspector.plan.layout
    usable = layout.inspects(scene.pose.apply(points) if scene else points)
    usable &= (pixels.min() < levels) & (levels < pixels.max())
    chosen: DoubleArray = points[
        usable if layout.zones else usable & (levels <= np.percentile(levels, 33))
    ]
    return chosen
