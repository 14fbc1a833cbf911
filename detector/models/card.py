"""The model card: what a model finds, how frames are shown to it, and where it came from."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from detector.indications import SCORE_FLOOR
from detector.models.architecture import Architecture
from detector.schema import Schema

ALIGN = 32
"""The sides of every network's input are multiples of this."""

Score = Annotated[float, Field(ge=SCORE_FLOOR, lt=1, strict=True)]
WindowSide = Annotated[int, Field(ge=2 * ALIGN, le=4096, multiple_of=ALIGN)]
Fit = Literal["tile", "resize"]
Layout = Literal["heatmap", "chained-heatmap", "yolov5", "yolov8", "end-to-end"]


class Card(Schema):
    """Travels with the weights."""

    format: Literal[1] = 1
    classes: tuple[str, ...] = Field(min_length=1)
    layout: Layout
    """How the output is read: see `heatmap` and `boxes`."""
    architecture: Architecture | None = None
    """None for a network from elsewhere, which takes values from 0 to 1 and not counts."""
    window: tuple[WindowSide, WindowSide] | None = None
    """Height and width that the network sees at a time. None is the whole frame."""
    fit: Fit = "tile"
    """Whether a frame is cut into overlapping windows, or resized to fit one."""
    padding: Literal["flat", "mirror"] = "flat"
    """What fills the input beyond the frame: its mean value, or its mirror image."""
    nms_iou: float = Field(0.45, gt=0, le=1)
    """In the layouts that need NMS, boxes of a class that overlap by more than this are one."""
    review_score: Score = 0.25
    """From this score an indication is doubtful, unless the recipe says otherwise."""
    reject_score: Score = 0.5
    """From this score an indication is taken as real, unless the recipe says otherwise."""
    trained_on: str = "unknown"
    training: dict[str, float] = Field(default_factory=dict)
    """Figures of the training run, for people."""

    @property
    def is_undertrained(self) -> bool:
        """Whether it missed most flaws of its own training images."""
        return self.training.get("recall", 1) < 0.5

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.review_score > self.reject_score:
            raise ValueError("review_score is above reject_score")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("classes: a name stands twice")
        return self
