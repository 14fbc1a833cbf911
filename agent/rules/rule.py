"""One rule as people write it: which indications, what measure, over what extent, what limit."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from agent.rules.quantities import (
    AreaLimit,
    GapLimit,
    LengthLimit,
    Limit,
    Margin,
    Share,
    SpacingLimit,
    TotalAreaLimit,
    TotalLengthLimit,
    Wall,
)
from detector.models.card import Score
from detector.schema import Schema


class Measure(StrEnum):
    """What a rule can limit, by the key that holds the limit."""

    LENGTH = "max_length"
    WIDTH = "max_width"
    AREA = "max_area"
    COUNT = "max_count"
    TOTAL_LENGTH = "max_total_length"
    TOTAL_AREA = "max_total_area"
    SPAN = "max_span"
    SPACING = "min_spacing"
    EDGE_DISTANCE = "min_edge_distance"

    @property
    def words(self) -> str:
        """Its name in a sentence."""
        return self[4:].replace("_", " ")


TOTALS = {Measure.COUNT, Measure.TOTAL_LENGTH, Measure.TOTAL_AREA}


class Rule(Schema):
    """Limits for some indications. With no limit at all, they are forbidden."""

    name: str | None = None
    """Shown in reasons. By default the classes are named."""
    clause: str | None = None
    """Where the code or the drawing says so."""

    classes: tuple[str, ...] = Field(min_length=1)
    """The model's classes that it covers."""
    views: tuple[str, ...] | None = Field(None, min_length=1)
    """By default it holds in every view."""
    zones: tuple[str, ...] | None = Field(None, min_length=1)
    """It covers what touches one of these. "elsewhere" is all outside the view's zones."""
    shape: Literal["linear", "rounded"] | None = None
    """Linear is longer than the recipe's linear_ratio times the width."""
    relevant_from: LengthLimit | None = None
    """A shorter indication does not count."""
    review_score: Score | None = None
    """From this score an indication is doubtful. By default it is the model card's."""
    reject_score: Score | None = None
    """From this score an indication is taken as real. By default it is the model card's."""

    max_length: LengthLimit | None = None
    """Of each indication."""
    max_width: LengthLimit | None = None
    """Of each indication."""
    max_area: AreaLimit | None = None
    """Of each indication."""
    max_count: int | None = Field(None, ge=0, strict=True)
    """In the part, or in any window or group."""
    max_total_length: TotalLengthLimit | None = None
    """Summed like the count. A share is of the window's or the weld's length."""
    max_total_area: TotalAreaLimit | None = None
    """Summed like the count. A share is of the window's, the zones' or the weld's area."""
    max_span: LengthLimit | None = None
    """The greatest distance across a group."""
    min_spacing: SpacingLimit | None = None
    """The sound metal between any two indications."""
    min_edge_distance: LengthLimit | None = None
    """From each indication to `edge`."""
    edge: str | None = None
    """One of the view's edges, or a zone, whose border is then meant."""

    within: LengthLimit | None = None
    """Counts and totals hold in any stretch of weld of this length."""
    within_square: LengthLimit | None = None
    """Counts and total areas hold in any upright square of this side."""
    group_gap: GapLimit | None = None
    """Indications no further apart than this are a group, and counts and totals hold for each."""
    if_shorter: Share | None = None
    """For a weld shorter than `within`, the limit on total length, as a share of the weld."""

    review_band: Margin | None = None
    """A measurement this close to its limit, on either side, gives review."""
    wall: Wall | None = None
    """The t of this rule, in place of the view's or the recipe's."""
    ignore: bool = Field(False, strict=True)
    """These indications never count against a part."""

    @property
    def limits(self) -> dict[Measure, Limit | int]:
        """Those that are given."""
        return {key: limit for key in Measure if (limit := getattr(self, key)) is not None}

    @property
    def title(self) -> str:
        """What a reason calls it."""
        return self.name or ", ".join(self.classes)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        limits, scope = set(self.limits), {"name", "clause", "classes", "views", "zones", "shape"}
        areas = limits & {Measure.AREA, Measure.TOTAL_AREA}
        wrong = {
            "a rule that ignores its classes can have no score or limit": self.ignore
            and self.model_fields_set - scope - {"ignore"},
            "review_score is above reject_score": (self.review_score or 0)
            > (self.reject_score or 1),
            "give within or within_square, and not both": self.within and self.within_square,
            "a window needs max_count, max_total_length or max_total_area": not limits & TOTALS
            and (self.within or self.within_square),
            "max_total_length is summed along a weld; use within": self.within_square
            and self.max_total_length,
            "group_gap needs max_span, max_count or a total": self.group_gap
            and not limits & {Measure.SPAN, *TOTALS},
            "max_span needs group_gap": self.max_span and not self.group_gap,
            "min_edge_distance and edge go together": bool(self.edge)
            != bool(self.min_edge_distance),
            "if_shorter needs within and max_total_length": self.if_shorter
            and not (self.within and self.max_total_length),
            "review_band needs a limit other than a count": self.review_band
            and not limits - {Measure.COUNT},
            "review_band must be in % beside a limit on area": self.review_band
            and self.review_band.unit != "%"
            and areas,
        }
        if problem := next(filter(wrong.get, wrong), None):
            raise ValueError(problem)
        return self
