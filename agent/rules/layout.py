"""A view's zones, edges and ignored areas, as shapes in the reference's pixels."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from agent.rules.findings import polygons_of
from agent.rules.view import ELSEWHERE, Area, View
from agent.values.scenes import Pose, Scene
from detector.arrays import BoolArray, DoubleArray, Shape
from detector.errors import InputError
from detector.images.page import Page
from detector.images.reader import read_image

_SEAM_PX = 1  # zones that meet leave no room for "elsewhere" between them


class Stroke(NamedTuple):
    """Something of a layout to draw."""

    name: str
    points_xy: DoubleArray
    ignored: bool


class Layout:
    """It refuses a shape that does not fit the view's frames."""

    def __init__(self, view: View, locate: Callable[[Path], Path] = Path) -> None:
        """Read the view's images. `locate` says where the file is that a path names."""
        areas = *view.zones.values(), *view.ignore.values()
        paths = dict.fromkeys(filter(None, [view.reference, *(area.mask for area in areas)]))
        self._pages = {path: read_image(locate(path)) for path in paths}
        self.reference: Page | None = self._pages[view.reference] if view.reference else None
        self.shape = self._one_shape(view)
        """That all frames must have, if anything is drawn on them."""
        self.zones = {name: self._shape_of(f'zone "{name}"', a) for name, a in view.zones.items()}
        ignored = [self._shape_of(f'ignored area "{name}"', a) for name, a in view.ignore.items()]
        self.ignored: BaseGeometry = shapely.union_all(ignored)
        lines = {name: shapely.LineString(points) for name, points in view.edges.items()}
        self.edges = {name: self._inside(f'edge "{name}"', line) for name, line in lines.items()}
        self.edges |= {name: shapely.boundary(zone) for name, zone in self.zones.items()}
        self.zone_names, self.edge_names = [*self.zones, ELSEWHERE], list(self.edges)
        for name in (name for name, zone in self.zones.items() if self.ignored.covers(zone)):
            raise InputError(f'zone "{name}" lies wholly in an ignored area')
        self._known = shapely.union_all([*self.zones.values(), self.ignored]).buffer(_SEAM_PX)
        shapely.prepare([*self.zones.values(), self.ignored, self._known])

    @property
    def digests(self) -> dict[str, str]:
        """The SHA-256 of each image's pixels, for the fingerprint."""
        pages = self._pages.items()
        return {
            p.as_posix(): hashlib.sha256(page.pixels.tobytes()).hexdigest() for p, page in pages
        }

    @cached_property
    def inspected(self) -> BaseGeometry | None:
        """What must be fit to judge: the zones, or all but the ignored areas. None is all."""
        if not self.shape or not (self.zones or self.ignored):
            return None
        area = shapely.union_all(list(self.zones.values()) or self._frame).difference(self.ignored)
        shapely.prepare(area)
        return area

    def lines(self, pose: Pose) -> Iterator[Stroke]:
        """Give the borders and edges in the pixels of a frame. Only a first piece has the name."""
        shapes = [(name, line, False) for name, line in self.edges.items()]
        for name, lines, ignored in [("ignored", shapely.boundary(self.ignored), True), *shapes]:
            for number, line in enumerate(shapely.get_parts(lines)):
                points = pose.inverse.apply(shapely.get_coordinates(line))
                yield Stroke("" if number else name, points, ignored)

    def area_px2(self, names: Sequence[str] | None) -> float | None:
        """Measure some zones, or all, without what is ignored in them."""
        if not self.zones:
            return None
        shapes = self.zones | {ELSEWHERE: self._frame.difference(self._known)}
        chosen = [shapes[name] for name in names or self.zones if name in shapes]
        return float(shapely.union_all(chosen).difference(self.ignored).area)

    def inspects(self, points_xy: DoubleArray) -> BoolArray:
        """Mark the points that lie in what must be fit to judge."""
        if self.inspected is None:
            return np.ones(len(points_xy), bool)
        return np.asarray(shapely.contains_xy(self.inspected, points_xy[:, 0], points_xy[:, 1]))

    def heeds(self, points_xy: DoubleArray) -> BoolArray:
        """Mark the points that are not ignored."""
        return ~np.asarray(shapely.intersects_xy(self.ignored, points_xy[:, 0], points_xy[:, 1]))

    def place(self, scene: Scene) -> Scene:
        """Work out which zones the indications touch, and how far they are from the edges."""
        if not (len(scene.indications) and (self.edges or self.ignored)):
            return scene
        shapes = polygons_of(scene.indications.outlines.tolist(), scene.pose)
        zones = [shapely.intersects(zone, shapes) for zone in self.zones.values()]
        beyond = ~shapely.covers(self._known, shapes) | ~np.any(zones, axis=0)
        touched = np.transpose([*zones, beyond]) & ~shapely.covers(self.ignored, shapes)[:, None]
        distances = shapely.distance(shapes[:, None], np.array(list(self.edges.values()), object))
        return replace(scene, zones=touched, zone_names=self.zone_names, edges_px=distances)

    @property
    def _frame(self) -> BaseGeometry:
        assert self.shape
        return shapely.box(0, 0, self.shape[1], self.shape[0])

    def _one_shape(self, view: View) -> Shape | None:
        shapes = {str(path): page.pixels.shape for path, page in self._pages.items()}
        shapes |= {"frame_shape": view.frame_shape} if view.frame_shape else {}
        if len(set(shapes.values())) > 1:
            sizes = ", ".join(f"{name} is {w}x{h}" for name, (h, w) in shapes.items())
            raise InputError(f"its images differ in size: {sizes}")
        if not shapes and (view.zones or view.ignore or view.edges):
            raise InputError("its polygons need a reference or a frame_shape, to be in pixels of")
        return next(iter(shapes.values()), None)

    def _shape_of(self, name: str, area: Area) -> BaseGeometry:
        if area.mask:
            pixels = self._pages[area.mask].pixels
            shape = _traced(pixels > 0 if area.level is None else pixels == area.level)
        elif not (shape := shapely.Polygon(area.polygon)).is_valid:
            raise InputError(f"{name} crosses itself or has no area; list its corners in order")
        if shape.is_empty:
            raise InputError(f"{name} marks no pixel of {area.mask}")
        return self._inside(name, shape)

    def _inside(self, name: str, shape: BaseGeometry) -> BaseGeometry:
        if not self._frame.covers(shape):
            left, top, right, bottom = shape.bounds
            raise InputError(
                f"{name} reaches from x {left:g} to {right:g} and y {top:g} to {bottom:g}, outside "
                f"the image of {self._frame.bounds[2]:g}x{self._frame.bounds[3]:g} pixels"
            )
        return shape


def _traced(mask: BoolArray) -> BaseGeometry:
    """Follow the marked pixels. A contour runs through their centres, so it is widened by half."""
    rings, family = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    corners = [ring[:, 0].repeat(4 if len(ring) < 4 else 1, axis=0) + 0.5 for ring in rings]
    shapes = []
    for number in np.flatnonzero(family[0, :, 3] < 0) if rings else ():
        holes = [corners[hole] for hole in np.flatnonzero(family[0, :, 3] == number)]
        shape = shapely.make_valid(shapely.Polygon(corners[number], holes))
        shapes.append(shape.buffer(0.5, cap_style="square", join_style="mitre"))
    return shapely.union_all(shapes).intersection(shapely.box(0, 0, *mask.shape[::-1]))
