"""A set-up that is opened away from its cell, to judge recordings or images as the cell would."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.recording.setup import RecipeSetup, Setup, SourceSetup
from adapters.system.stop_signals import run_until_signal
from agent.inspection.conditioning import Conditioner
from agent.line.channels import Channel
from agent.line.log_writer import NoLog
from agent.line.pipeline import Pipeline, PipelineLimits
from agent.line.programs import InspectionProgram
from agent.rules.recipe import Recipe
from agent.values.verdicts import Verdict
from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.models.model import Model, locate_model
from flawgate.app.assembly.programs import ProgramBuilder
from flawgate.app.assembly.recipes import LoadedRecipe, load_recipe
from flawgate.app.assembly.sources import load_calibration

_READ_AHEAD_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Changes:
    """What to try in the place of a set-up's own."""

    model: str | None = None
    recipe: Path | None = None
    polarity: Polarity | None = None
    pixel_mm: float | None = None

    def to(self, setup: Setup) -> Setup:
        """Make them. Of several recipes, the one with the new one's number gives way."""
        recipes, sources = setup.recipes, setup.sources
        if self.recipe:
            number, numbers = Recipe.load(self.recipe).number, [one.number for one in recipes]
            if len(numbers) > 1 and number not in numbers:
                known = ", ".join(map(str, numbers))
                raise InputError(
                    f"{self.recipe}: give it the number of the one it replaces: {known}"
                )
            recipes = tuple(
                RecipeSetup(path=self.recipe, number=one.number, fingerprint=one.fingerprint)
                if one.number == number or len(numbers) == 1
                else one
                for one in recipes
            )
        if self.pixel_mm:
            sources = tuple(one.model_copy(update={"pixel_mm": self.pixel_mm}) for one in sources)
        model = locate_model(self.model) if self.model else setup.model
        changed = {"model": model, "polarity": self.polarity or setup.polarity}
        return setup.model_copy(update=changed | {"recipes": recipes, "sources": sources})


class OfflineCell:
    """Its fingerprints are those that the cell would have on this machine."""

    def __init__(self, setup: Setup, device: Device, min_score: float = 1) -> None:
        self._polarity, self._sources = setup.polarity, setup.sources
        self._calibrations = [
            load_calibration(s.calibration, setup.polarity) for s in setup.sources
        ]
        model, builder = (
            Model.load(str(setup.model)),
            ProgramBuilder(device, setup.polarity, min_score),
        )
        as_in_the_cell = [
            Conditioner(setup.polarity, calibration, can_freeze=source.can_freeze)
            for source, calibration in zip(setup.sources, self._calibrations, strict=True)
        ]
        self.criteria: dict[int, LoadedRecipe] = {}
        self.programs: dict[int, InspectionProgram] = {}
        """Both by the number in the set-up, which a changed recipe need not have."""
        for one in setup.recipes:
            criteria = load_in(setup, one, model)
            feeds = {
                view: [as_in_the_cell[n] for n in takers_of(setup.sources, view)]
                for view in criteria.models
            }
            self.criteria[one.number] = criteria
            self.programs[one.number] = builder.open(criteria, feeds)

    def conditioners(self) -> list[Conditioner]:
        """Make one for each source. Stored pictures may repeat, so none looks for a frozen feed."""
        return [Conditioner(self._polarity, one) for one in self._calibrations]

    def conditioner_for(self, view: str) -> Conditioner:
        """Make that of the first source that takes a view."""
        return self.conditioners()[takers_of(self._sources, view)[0]]


def takers_of(sources: Sequence[SourceSetup], view: str) -> list[int]:
    """Give the places of the sources that take a view."""
    takers = [n for n, source in enumerate(sources) if view in (source.views or [view])]
    if not takers:
        raise InputError(f'no source takes view "{view}"')
    return takers


def load_in(setup: Setup, recipe: RecipeSetup, model: Model) -> LoadedRecipe:
    """Read a recipe at the scales of a set-up's sources."""

    def pixel_mm(view: str, _: Model) -> float | None:
        return setup.sources[takers_of(setup.sources, view)[0]].pixel_mm

    return load_recipe(recipe.path, model, pixel_mm, setup.views, recipe.files)


def plain_setup() -> Setup:
    """Give the defaults of `inspect`."""
    own = {"sources": [SourceSetup()], "recipes": [RecipeSetup()]}
    return Setup.model_validate(own | {"polarity": "voids-bright", "model": locate_model("weld")})


def judge_all(
    channel: Channel, programs: Sequence[InspectionProgram], on_verdict: Callable[[Verdict], None]
) -> None:
    """Run the line's pipeline with no PLC and no log, until the source ends or a signal comes."""
    plan = PipelineLimits(queue_bytes=_READ_AHEAD_BYTES)
    asyncio.run(run_until_signal(Pipeline(plan, [channel], programs, NoLog(), None, on_verdict)))
