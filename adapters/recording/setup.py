"""All that a cell's verdicts depend on, apart from its wires."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from agent.values.verdicts import Mode
from detector.choices import Polarity
from detector.schema import Schema


class SourceSetup(Schema):
    """One panel."""

    views: tuple[str, ...] | None = None
    calibration: Path | None = None
    pixel_mm: float | None = None
    can_freeze: bool = False


class RecipeSetup(Schema):
    """One type of part."""

    path: Path | None = None
    files: dict[str, Path] = Field(default_factory=dict)
    """Where the models and images that it names are, by the names that it gives them."""
    number: int = 1
    fingerprint: str | None = None
    """As it was on the line."""


class Setup(Schema):
    """A recording holds one, with a copy of each file."""

    format: Literal[1] = 1
    cell: str = "desk"
    mode: Mode = Mode.SHADOW
    polarity: Polarity
    model: Path
    views: tuple[str, ...] | None = None
    sources: tuple[SourceSetup, ...] = Field(min_length=1)
    recipes: tuple[RecipeSetup, ...] = Field(min_length=1)

    def moved(self, move: Callable[[Path], Path]) -> Self:
        """Give each file another place."""
        sources = (
            s.replace(calibration=s.calibration and move(s.calibration)) for s in self.sources
        )
        recipes = (
            r.replace(path=r.path and move(r.path), files={n: move(p) for n, p in r.files.items()})
            for r in self.recipes
        )
        return self.replace(sources=tuple(sources), recipes=tuple(recipes), model=move(self.model))
