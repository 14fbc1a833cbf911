"""Indications together with where they lie on the part. Rules see nothing else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from detector.arrays import BoolArray, DoubleArray
from detector.indications import Indications

type Polygon = tuple[tuple[float, ...], ...]


class Pose(NamedTuple):
    """A turn and then a shift, which take a picture's pixels to other axes."""

    turn_deg: float = 0
    x: float = 0
    y: float = 0

    @classmethod
    def along(cls, direction_deg: float) -> Self:
        """Turn so that x runs in a direction, which is anticlockwise from the right as seen."""
        return cls(direction_deg)

    @property
    def matrix(self) -> DoubleArray:
        """The same as two rows of three."""
        cos, sin = math.cos(turn := math.radians(self.turn_deg)), math.sin(turn)
        return np.array([[cos, -sin, self.x], [sin, cos, self.y]])

    @property
    def inverse(self) -> Pose:
        """The way back."""
        x, y = Pose(-self.turn_deg).apply(np.array([-self.x, -self.y])).tolist()
        return Pose(-self.turn_deg, x, y)

    def apply(self, points_xy: NDArray[Any]) -> DoubleArray:
        """Move points."""
        if not any(self):
            return points_xy.astype(float, copy=False)
        moved: DoubleArray = points_xy @ (matrix := self.matrix)[:, :2].T + matrix[:, 2]
        return moved


class WeldPosition(NamedTuple):
    """Where one frame of a film lies on the weld."""

    pose: Pose
    """From the frame to pixels along and across the weld."""
    start_px: float
    end_px: float
    margin_px: float
    """At each end, in which the frame does not show the whole weld."""
    lost: bool = False
    """Its distance from the frame before is not known."""


@dataclass(frozen=True, eq=False)
class Scene:
    """What was found in one still frame, or along one stretch of a filmed weld."""

    view: str
    indications: Indications = field(default_factory=Indications)
    """In the frame's pixels, or for a filmed weld, in pixels along and across it."""
    page: int | None = 0
    """The frame's index. None for a filmed weld."""
    pose: Pose = field(default_factory=Pose)
    """From the frame to the view's reference."""
    zones: BoolArray | None = None
    """Which zones each one touches, with "elsewhere" last. An ignored one touches none."""
    zone_names: Sequence[str] = ()
    edges_px: DoubleArray | None = None
    """Each one's distance from each edge."""
    rivals: Sequence[set[str]] = ()
    """For a filmed weld: the other classes that each may well be."""
    along_deg: float = 0
    weld_px: float = math.inf
    """The length of weld that is known to be there."""
    own_px: float = math.inf
    """The length of a filmed stretch."""
    focus: BoolArray | None = None
    """In a section, its own indications. The others are there for windows that reach beyond it."""
    origin_px: float = 0
    """Where x = 0 lies on the axis that a filmed weld's frames were placed on."""
    start_px: float = 0
    """Where on that axis the weld begins. It is under 0 if the weld ran backwards."""
    pixel_mm: float | None = None

    def position_px(self, xyxy: list[float]) -> float | None:
        """Say how far along a filmed weld the middle of a box lies."""
        middle = self.origin_px - self.start_px + (xyxy[0] + xyxy[2]) / 2
        return middle if self.page is None else None

    def place_on_part(self, xyxy: list[float]) -> tuple[float, float]:
        """Give the middle of a box in the reference's pixels, or along and across a filmed weld."""
        x, y = (xyxy[0] + xyxy[2]) / 2, (xyxy[1] + xyxy[3]) / 2
        if (along := self.position_px(xyxy)) is not None:
            return along, y
        x, y = self.pose.apply(np.array([x, y])).tolist()
        return x, y
