"""The geometry of one scene's indications, each part worked out only if a rule asks for it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray

from agent.values.scenes import Polygon, Pose, Scene
from detector.arrays import BoolArray, DoubleArray, IntArray
from detector.outlines import Outline


class Findings:
    """Indications are picked by arrays of their places in the scene."""

    def __init__(self, scene: Scene, classes: Sequence[str], first_number: int) -> None:
        """A verdict numbers its indications through all its scenes, from `first_number` here."""
        self.scene, self.first_number = scene, first_number
        code_of = {name: code for code, name in enumerate(classes)}
        self.codes = np.array([code_of[n] for n in scene.indications.names.tolist()], np.intp)
        self.rivals: BoolArray | None = None
        """For each indication and class, whether it may well be of that one instead."""
        if any(scene.rivals):
            self.rivals = np.array([[name in some for name in classes] for some in scene.rivals])
        self.scores = scene.indications.scores
        self.outlines: list[Outline] = scene.indications.outlines.tolist()

    @cached_property
    def lengths(self) -> DoubleArray:
        """In pixels, as are all the others."""
        return np.array([outline.length_px for outline in self.outlines])

    def widths(self, which: IntArray) -> DoubleArray:
        """Measure some widths."""
        return np.array([self.outlines[n].width_px for n in which.tolist()])

    def areas(self, which: IntArray) -> DoubleArray:
        """Measure some areas."""
        return np.array([self.outlines[n].area_px2 for n in which.tolist()])

    def boxes(self, *, along_weld: bool) -> DoubleArray:
        """Give the extents along and across the weld, or else in the reference's x and y."""
        return self._weld_boxes if along_weld else self._upright_boxes

    def rectangle(self, xyxy: Sequence[float], *, along_weld: bool) -> Polygon:
        """Give the corners in the picture of a box like those."""
        corners = np.take(xyxy, [[0, 1], [2, 1], [2, 3], [0, 3]])
        return tuple(map(tuple, self._axes(along_weld).inverse.apply(corners).round(1).tolist()))

    def hull(self, which: IntArray) -> Outline:
        """Put one outline around several."""
        return Outline.around([self.outlines[n].points_xy for n in which.tolist()])

    @cached_property
    def anchors(self) -> DoubleArray:
        """A point of each. No gap is wider than the distance between two of these."""
        points, starts = self._points
        return points[starts]

    def gaps(self, one: IntArray, other: IntArray) -> DoubleArray:
        """Measure the sound metal between pairs of outlines."""
        gaps: DoubleArray = shapely.distance(self._polygons[one], self._polygons[other])
        return gaps

    def _axes(self, along_weld: bool) -> Pose:
        return Pose.along(self.scene.along_deg) if along_weld else self.scene.pose

    @cached_property
    def _points(self) -> tuple[DoubleArray, IntArray]:
        rings = [outline.points_xy for outline in self.outlines]
        return np.concatenate(rings, dtype=float), np.cumsum([0, *map(len, rings[:-1])])

    @cached_property
    def _weld_boxes(self) -> DoubleArray:
        return self._boxes(self._axes(along_weld=True))

    @cached_property
    def _upright_boxes(self) -> DoubleArray:
        return self._boxes(self._axes(along_weld=False))

    def _boxes(self, axes: Pose) -> DoubleArray:
        points, starts = axes.apply(self._points[0]), self._points[1]
        return np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])

    @cached_property
    def _polygons(self) -> NDArray[np.object_]:
        return polygons_of(self.outlines)


def polygons_of(outlines: Sequence[Outline], pose: Pose | None = None) -> NDArray[np.object_]:
    """Make shapes of outlines, even of those that are only a point or a line."""
    rings = [o.points_xy if len(o.points_xy) > 3 else o.points_xy.repeat(4, 0) for o in outlines]
    points, which = np.concatenate(rings), np.arange(len(rings)).repeat(list(map(len, rings)))
    placed = pose.apply(points) if pose else points
    return np.asarray(shapely.polygons(shapely.linearrings(placed, indices=which)))
