"""The recipe as people write it: views, rules, and examples of what they should give."""

from typing import Literal, Self

from pydantic import Field, model_validator

from agent.rules.quantities import Length, Margin, Place, Wall
from agent.rules.rule import Rule
from agent.rules.view import View
from detector.models.card import Card
from detector.schema import Schema


class Sample(Schema):
    """An elliptical indication, or a row of equal ones."""

    name: str = Field(alias="class")
    length: Length
    width: Length | None = None
    """By default it is round."""
    at: tuple[Place, Place] | None = None
    """Its centre, as [x, y] from the top left. The weld runs along x."""
    angle_deg: float = 0
    score: float = Field(1, gt=0, le=1)
    count: int = Field(1, ge=1, le=2000, strict=True)
    pitch: Length | None = None
    """From each one's centre to the next, along x."""
    view: str | None = None
    """By default the first."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.count > 1) != bool(self.pitch):
            raise ValueError("count and pitch go together")
        return self


class Example(Schema):
    """Some indications, and the verdict that they must get."""

    name: str
    verdict: Literal["accept", "review", "reject"]
    indications: tuple[Sample, ...] = ()
    rule: str | None = None
    """The name of a rule that must be among the reasons."""
    wall: Wall | None = None
    """In place of the recipe's, so that the example stays true when that is changed."""
    weld_length: Length | None = None
    """By default the view's, or longer than any window."""


class Recipe(Schema):
    """The acceptance criteria of one type of part."""

    name: str = Field(min_length=1)
    number: int = Field(1, ge=1, le=32767, strict=True)
    """What the PLC calls this recipe."""
    wall: Wall | None = None
    """The thickness t that limits may refer to."""
    linear_ratio: float = Field(3, ge=1, strict=True)
    """An indication is linear if it is longer than this many times its width."""
    review_band: Margin | None = None
    """For the rules that give none. A length is not applied to areas."""
    views: dict[str, View] = Field(default_factory=dict)
    """In the order in which a PLC numbers them. By default they are the cell's."""
    rules: tuple[Rule, ...] = Field(min_length=1)
    examples: tuple[Example, ...] = ()
    """Run by `flawgate recipe check`."""

    @classmethod
    def forbidding_all(cls, card: Card) -> Self:
        """Make the recipe that applies when none is given."""
        return cls(name="default", rules=tuple(Rule(classes=(name,)) for name in card.classes))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.views) > 1 and any(v.travel and v.travel.section for v in self.views.values()):
            raise ValueError("views: a weld that is judged in sections must be the only view")
        return self
