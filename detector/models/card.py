"""The model card: what a model finds, how frames are shown to it, and where it came from."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from detector.errors import InputError
from detector.indications import SCORE_FLOOR
from detector.models.architecture import Architecture
from detector.models.families import FAMILIES, Family
from detector.schema import Schema

ALIGN = 32
"""The sides of every network's input are multiples of this."""

Score = Annotated[float, Field(ge=SCORE_FLOOR, lt=1, strict=True)]
WindowSide = Annotated[int, Field(ge=2 * ALIGN, le=4096, multiple_of=ALIGN)]
PixelMm = Annotated[float, Field(gt=0, le=10)]
Fit = Literal["tile", "resize"]
Padding = Literal["flat", "mirror"]
OutputLayout = Literal["heatmap", "outlined-heatmap", "yolov5", "yolov8", "end-to-end"]

_SAME_SCALE = 1.1  # within this factor, resampling would cost more sharpness than it gains
_MOST_ENLARGED, _MOST_SHRUNK = 4, 10


class Card(Schema):
    """Travels with the weights."""

    format: Literal[2] = 2
    classes: tuple[str, ...] = Field(min_length=1)
    layout: OutputLayout
    architecture: Architecture | None = None
    """None for a network from elsewhere, which takes values from 0 to 1 and not counts."""
    window: tuple[WindowSide, WindowSide] | None = None
    """Height and width that the network sees at a time. None is the whole frame."""
    fit: Fit = "tile"
    """Whether a frame is cut into overlapping windows, or resized to fit one."""
    padding: Padding = "flat"
    """What fills the input beyond the frame: its mean value, or its mirror image."""
    pixel_mm: PixelMm | None = None
    """The size of a pixel at the part, in the images that it learnt from, if that is known."""
    smallest_px: float = Field(4, gt=0)
    """The length of the smallest flaws that it finds, in those pixels."""
    nms_iou: float = Field(0.45, gt=0, le=1)
    """In the layouts that need NMS, boxes of a class that overlap by more than this are one."""
    review_score: Score = 0.25
    """From this score an indication is doubtful, unless the recipe says otherwise."""
    reject_score: Score = 0.5
    """From this score an indication is taken as real, unless the recipe says otherwise."""
    trained_on: str = "unknown"
    checked_on: str = "nothing"
    """The real flaws on which it was tried before it was handed over."""
    training: dict[str, float] = Field(default_factory=dict)
    """Figures of the training run, for people."""

    @property
    def family(self) -> Family | None:
        """Its entry in the registry, if it is one of our own networks."""
        return FAMILIES[self.architecture.family] if self.architecture else None

    @property
    def is_heatmap(self) -> bool:
        """Whether `heatmap` reads its output. Otherwise `boxes` does."""
        return self.layout in ("heatmap", "outlined-heatmap")

    @property
    def is_undertrained(self) -> bool:
        """Whether it missed most flaws of its own training images."""
        return self.training.get("recall", 1) < 0.5

    def zoom(self, pixel_mm: float | None) -> float:
        """Say by how much frames with such pixels are enlarged, to reach the model's scale."""
        if not (pixel_mm and self.pixel_mm) or self.fit == "resize":
            return 1
        zoom = pixel_mm / self.pixel_mm
        if not 1 / _MOST_SHRUNK <= round(zoom, 6) <= _MOST_ENLARGED:
            finest, coarsest = self.pixel_mm / _MOST_SHRUNK, self.pixel_mm * _MOST_ENLARGED
            raise InputError(
                f"a pixel of {pixel_mm:g} mm is outside the model's {finest:g} to {coarsest:g} mm; "
                "check the unit, or train a model at this scale"
            )
        return 1 if 1 / _SAME_SCALE <= zoom <= _SAME_SCALE else zoom

    def resolves_px(self, pixel_mm: float | None) -> float:
        """Give `smallest_px` in a frame's own pixels. Enlarging a frame adds no detail to it."""
        return self.smallest_px / min(1, self.zoom(pixel_mm))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.review_score > self.reject_score:
            raise ValueError("review_score is above reject_score")
        if self.layout == "outlined-heatmap" and self.window and self.fit == "tile":
            raise ValueError("window: an outlined heat map is of the whole frame")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("classes: a name stands twice")
        return self
