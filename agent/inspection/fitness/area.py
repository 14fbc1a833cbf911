"""Gates on the area that must be inspected: is all of it in sight, with data, and quiet enough?"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
import shapely

from agent.inspection.conditioning import Radiograph
from agent.inspection.fitness.cuts import find_cuts
from agent.inspection.fitness.glare import glare
from agent.rules.layout import Layout
from agent.rules.view import View
from agent.values.scenes import Pose
from agent.values.verdicts import Cause, Reason
from detector.arrays import BoolArray, DoubleArray, FloatArray, IntArray, Pixels

_STRIDE = 2  # with a patch of three samples a side, any flat area of 6 by 6 pixels is found
_MOST_POINTS = 50_000
_OFF_FRAME_PX = 2
_AROUND_A_CUT = np.array([[3, 3], [3, -3], [-3, 3], [-3, -3]])
_LINK_OR_MASK = "the panel's link, or if it is a mask, ignore it in the recipe"
_NOISY = 2  # counts; where pixels differ by so much, ten by ten are never equal by chance
_TILE_PX, _TILES = 16, 10


class ZonedFrame:
    """One frame, and where the view's zones lie in it."""

    def __init__(self, radiograph: Radiograph, view: View, layout: Layout, pose: Pose) -> None:
        self._radiograph, self._view, self._layout, self._pose = radiograph, view, layout, pose

    def faults(self, flaws_xyxy: FloatArray, *, elsewhere: bool = False) -> Iterator[Reason]:
        """Give what makes the area unfit. A deep flaw may burn out, so their boxes are excused.

        If rules hold `elsewhere` than in the zones too, data must not be missing there either.
        """
        pixels, bad, layout = self._radiograph.pixels, self._radiograph.bad, self._layout
        if layout.zones and any(self._pose):
            yield from self._out_of_sight()
        judged = layout.heeds if elsewhere else layout.inspects
        if bad:
            yield from self._first(
                bad.holes_xy, Cause.NO_DATA, "holds no data", "the panel", judged
            )
        fills = set()
        for x, y, fill in find_cuts(pixels):
            fills.add(fill)
            if judged(self._pose.apply(np.add(_AROUND_A_CUT, (x, y)))).all():
                point = np.array([[x, y]])
                yield from self._first(point, Cause.NO_DATA, "holds no data", _LINK_OR_MASK, judged)
        if layout.zones:
            yield from self._flat_patches(fills, flaws_xyxy)
        elif burnt_out := glare(pixels):
            yield burnt_out
        if bad and (most := self._view.max_bad_cluster) is not None:
            points, sizes = bad.clusters
            problem = f"has a cluster of more than {most} bad pixels"
            yield from self._first(points[sizes > most], Cause.BAD_CLUSTER, problem, "the panel")
        if self._view.min_snr:
            yield from self._noise(self._view.min_snr)

    def _first(
        self,
        points_xy: IntArray,
        cause: Cause,
        problem: str,
        suspect: str,
        matters: Callable[[DoubleArray], BoolArray] | None = None,
    ) -> Iterator[Reason]:
        placed = self._pose.apply(points_xy + 0.5)
        for at in np.flatnonzero((matters or self._layout.inspects)(placed))[:1]:
            zones = [
                n for n, z in self._layout.zones.items() if shapely.contains_xy(z, *placed[at])
            ]
            where, (x, y) = f'zone "{zones[0]}"' if zones else "the frame", points_xy[at]
            yield Reason(cause, f"part of {where} {problem}, at x {x}, y {y}; check {suspect}")

    def _out_of_sight(self) -> Iterator[Reason]:
        size = np.array(self._radiograph.pixels.shape[::-1])
        for name, zone in self._layout.zones.items():
            corners = self._pose.inverse.apply(shapely.get_coordinates(zone - self._layout.ignored))
            if (corners < -_OFF_FRAME_PX).any() or (corners > size + _OFF_FRAME_PX).any():
                message = f'part of zone "{name}" lies outside the frame; check the part\'s seat'
                yield Reason(Cause.NOT_COVERED, message)

    def _flat_patches(self, fills: set[int], flaws_xyxy: FloatArray) -> Iterator[Reason]:
        pixels = self._radiograph.pixels
        sample = np.ascontiguousarray(pixels[::_STRIDE, ::_STRIDE])
        black, white, *_ = cv2.minMaxLoc(sample)
        kinds = dict.fromkeys(fills, (Cause.NO_DATA, "holds no data", "the panel's link"))
        kinds[int(black)] = Cause.NO_DATA, "is black", "the exposure and the panel's link"
        kinds[int(white)] = Cause.BURNT_OUT, "is burnt out", "the exposure"
        patches = [
            (cv2.erode((sample == level).view(np.uint8), np.ones((3, 3), np.uint8)), kind)
            for level, kind in kinds.items()
        ]
        if np.median(np.abs(np.diff(sample[::16].astype(int)))) >= _NOISY:
            spread = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
            patches.append(
                ((spread == 0).view(np.uint8), (Cause.NO_DATA, "holds no data", "the panel"))
            )
        for flat, kind in patches:
            for x1, y1, x2, y2 in (flaws_xyxy / _STRIDE).clip(0).astype(int).tolist():
                flat[y1 : y2 + 1, x1 : x2 + 1] = 0
            if count := cv2.countNonZero(flat):
                # Only the rim of a wide patch is followed in full; its inside is sampled.
                sparse = np.zeros_like(flat)
                sparse[:: (step := 1 + int((count / _MOST_POINTS) ** 0.5)), ::step] = 1
                rim = flat - cv2.erode(flat, np.ones((3, 3), np.uint8))
                points = np.reshape(cv2.findNonZero(rim | flat & sparse), (-1, 2))  # type: ignore[operator]
                yield from self._first(points.astype(np.intp) * _STRIDE, *kind)

    def _noise(self, least: float) -> Iterator[Reason]:
        pixels, layout = self._radiograph.pixels, self._layout
        areas = {f'zone "{name}"': zone for name, zone in layout.zones.items()}
        for name, shape in (areas or {"the frame": shapely.box(0, 0, *pixels.shape[::-1])}).items():
            left, top, right, bottom = shape.bounds
            steps = (np.arange(_TILES) + 0.5) / _TILES
            grid = np.stack(
                np.meshgrid(left + steps * (right - left), top + steps * (bottom - top))
            )
            points = np.vstack([grid.reshape(2, -1).T, shape.point_on_surface().coords])
            points = points[shapely.contains_xy(shape, *points.T) & layout.inspects(points)]
            ratio = _snr(pixels, self._pose.inverse.apply(points), self._radiograph.inverted)
            if ratio < least:
                message = f"the signal-to-noise ratio in {name} is {ratio:.0f}, under {least:g}"
                yield Reason(Cause.TOO_NOISY, f"{message}; check the tube and the exposure")


def _snr(pixels: Pixels, centres_xy: DoubleArray, inverted: bool) -> float:
    """Take the median over small tiles of the level over the scatter about a plane."""
    last = np.subtract(pixels.shape[::-1], _TILE_PX)
    left, top = (centres_xy - _TILE_PX / 2).clip(0, last).astype(int).T
    every = np.lib.stride_tricks.sliding_window_view(pixels, (_TILE_PX, _TILE_PX))
    tiles = every[top, left].reshape(len(top), _TILE_PX**2).astype(float)
    y, x = np.indices((_TILE_PX, _TILE_PX)).reshape(2, -1)
    plane = np.linalg.qr(np.transpose([np.ones_like(x), x, y]).astype(float)).Q
    levels, noises = tiles.mean(axis=1), (tiles - tiles @ plane @ plane.T).std(axis=1)
    if inverted:  # how many bits its file had is not known, so the lower reading counts
        levels = np.minimum(levels, np.iinfo(pixels.dtype).max - levels)
    live = noises > 0.01  # a burnt-out tile has no noise, and no signal either
    return float(np.median(levels[live] / noises[live])) if live.any() else 0
