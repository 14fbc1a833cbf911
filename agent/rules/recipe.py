"""The recipe as people write it: rules for each class of indication."""

from typing import Self

from pydantic import Field, model_validator

from detector.models.card import Card, Score
from detector.schema import Schema


class Rule(Schema):
    """Limits for some classes. With no limit at all, those classes are forbidden."""

    classes: tuple[str, ...] = Field(min_length=1)
    name: str | None = None
    """Shown in reasons; a clause of the standard, say. By default the classes are named."""
    review_score: Score | None = None
    """From this score an indication is doubtful. By default it is the model card's."""
    reject_score: Score | None = None
    """From this score an indication is taken as real. By default it is the model card's."""
    max_size_px: float | None = Field(None, gt=0, strict=True)
    """The greatest length allowed for an indication's outline."""
    max_size_mm: float | None = Field(None, gt=0, strict=True)
    """The same in millimetres, which needs the size of a pixel."""
    max_count: int | None = Field(None, ge=0, strict=True)
    """The most indications allowed in all the views of a part."""
    ignore: bool = Field(False, strict=True)
    """These classes never count against a part."""

    @property
    def max_size(self) -> float | None:
        """The limit on length, in whichever unit it was given."""
        return self.max_size_mm or self.max_size_px

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        limits = self.review_score, self.reject_score, self.max_size, self.max_count
        if self.max_size_px and self.max_size_mm:
            raise ValueError("give max_size_px or max_size_mm, and not both")
        if self.ignore and any(limit is not None for limit in limits):
            raise ValueError("a rule that ignores its classes can have no score or limit")
        if self.review_score and self.reject_score and self.review_score > self.reject_score:
            raise ValueError("review_score is above reject_score")
        return self


class Recipe(Schema):
    """The acceptance criteria of one type of part."""

    name: str = Field(min_length=1)
    number: int = Field(1, ge=1, le=32767, strict=True)
    """What the PLC calls this recipe."""
    rules: tuple[Rule, ...] = Field(min_length=1)

    @classmethod
    def forbidding_all(cls, card: Card) -> Self:
        """Make the recipe that applies when none is given."""
        return cls(name="default", rules=tuple(Rule(classes=(name,)) for name in card.classes))
