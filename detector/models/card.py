"""The model card: what a model finds, how sure it must be, and where it came from."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from detector.indications import SCORE_FLOOR
from detector.schema import Schema

Score = Annotated[float, Field(ge=SCORE_FLOOR, lt=1, strict=True)]


class Card(Schema):
    """Travels with the weights, as `card.json` in the model file."""

    format: Literal[1] = 1
    architecture: Literal["flawnet"] = "flawnet"
    classes: tuple[str, ...] = Field(min_length=1)
    review_score: Score = 0.3
    """From this score an indication is doubtful, unless the recipe says otherwise."""
    reject_score: Score = 0.5
    """From this score an indication is taken as real, unless the recipe says otherwise."""
    trained_on: str
    training: dict[str, float] = Field(default_factory=dict)
    """Figures of the training run, for people: its minutes, steps, images and fit."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.review_score > self.reject_score:
            raise ValueError("review_score is above reject_score")
        return self
