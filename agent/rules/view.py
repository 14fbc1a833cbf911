"""One view as people write it: its zones, its reference picture, its gates and its motion."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from agent.rules.quantities import Length, Speed, Wall
from detector.images.limits import Side
from detector.models.card import PixelMm
from detector.schema import Schema

ELSEWHERE = "elsewhere"

type Point = tuple[float, float]


class Area(Schema):
    """Part of a picture: a polygon, or the pixels that a mask image marks."""

    polygon: tuple[Point, ...] | None = Field(None, min_length=3)
    """Corners as [x, y], in pixels from the top left."""
    mask: Path | None = None
    """An image of the frame's size. All that is not black is inside."""
    level: int | None = Field(None, ge=0, strict=True)
    """Only the mask's pixels of this value are inside, so that one image can hold many zones."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.polygon) == bool(self.mask) or (self.polygon and self.level is not None):
            raise ValueError("give a polygon, or else a mask with a level if it has several")
        return self


def _spelt_out(value: Any) -> Any:
    return {"polygon": value} if isinstance(value, list) else value


type Areas = dict[
    str, Annotated[Area, BeforeValidator(_spelt_out, json_schema_input_type=Area | list[Point])]
]


class Travel(Schema):
    """How far a weld that is filmed has moved."""

    by: Literal["encoder", "speed", "images"]
    encoder_step: Length | None = None
    """The travel for one count of the encoder value in each frame."""
    speed: Speed | None = None
    frame_rate: float | None = Field(None, gt=0, strict=True)
    """Frames a second, before averaging. With it, a position never depends on network delays."""
    section: Length | None = None
    """Each stretch of this length gets a verdict of its own as soon as it has passed."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        needs = {"encoder": {"encoder_step"}, "speed": {"frame_rate", "speed"}, "images": set()}
        if self.model_fields_set - {"by", "section"} != (needed := needs[self.by]):
            raise ValueError(f'by = "{self.by}" takes {" and ".join(sorted(needed)) or "no rate"}')
        return self


class View(Schema):
    """One picture that each part must have, or one film of it."""

    model: str | None = None
    """A bundled model or a file, in place of the cell's."""
    pixel_mm: PixelMm | None = None
    """The size of a pixel at the part in this view, in place of the cell's."""
    wall: Wall | None = None
    """The thickness t in this view, in place of the recipe's."""
    frame_shape: tuple[Side, Side] | None = None
    """Height and width of the frames that polygons refer to, if no reference or mask shows it."""

    zones: Areas = Field(default_factory=dict)
    """They must be inspected in whole, and can have rules of their own."""
    ignore: Areas = Field(default_factory=dict)
    """An indication that lies wholly in these does not count."""
    edges: dict[str, Annotated[tuple[Point, ...], Field(min_length=2)]] = Field(
        default_factory=dict
    )
    """Lines that a rule can measure distances from."""

    reference: Path | None = None
    """A frame of a good part. The zones are drawn on it, and follow each part from there."""
    max_shift: Length | None = None
    """How far a part may lie from the reference. By default a tenth of the shorter side."""
    max_turn_deg: float = Field(10, gt=0, le=30)
    min_match: float = Field(0.8, gt=0, lt=1)
    """The correlation with the reference that a part must reach."""

    plain_level: tuple[float, float] | None = None
    """For a featureless part: the mean counts between which a blank frame is taken to show it."""
    min_snr: float | None = Field(None, gt=0, strict=True)
    """The least ratio of level to noise, in each zone or else in the frame."""
    max_bad_cluster: int | None = Field(None, ge=0, strict=True)
    """The most pixels that a cluster of bad ones may have, in a zone or else in the frame."""

    along_deg: float | None = Field(None, ge=-360, le=360, strict=True)
    """Where the weld runs, or moves to: 0 is right and 90 up. By default it is measured."""
    weld_length: Length | None = None
    """By default it is the length that was inspected."""
    weld_width: Length | None = None
    """For shares of a weld's area."""
    travel: Travel | None = None
    """The weld is filmed while it moves."""

    @property
    def polygons(self) -> dict[str, dict[str, Any]]:
        """Those of `zones` and of `ignore` that are no masks, by name."""
        return {
            key: {name: area.polygon for name, area in areas.items() if area.polygon}
            for key, areas in (("zones", self.zones), ("ignore", self.ignore))
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names, travel = [*self.zones, *self.edges, ELSEWHERE], self.travel
        if len(set(names)) < len(names):
            raise ValueError(f'zones and edges need different names, other than "{ELSEWHERE}"')
        if not self.reference and self.model_fields_set & {
            "max_shift",
            "max_turn_deg",
            "min_match",
        }:
            raise ValueError("max_shift, max_turn_deg and min_match need a reference")
        if travel and self.reference:
            raise ValueError("a moving weld has no reference; remove reference or travel")
        if travel and self.along_deg is None and (travel.by != "images" or travel.section):
            raise ValueError("travel needs along_deg, the direction in which the picture moves")
        return self
