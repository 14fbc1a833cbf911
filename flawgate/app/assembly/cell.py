"""The one assembly of a cell: from a `Setup` to its sources and recipes, read and found to fit.

The line makes that set-up from its settings, `inspect` from its options, and a replay reads it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from adapters.recording.setup import RecipeSetup, Setup, SourceSetup
from agent.inspection.conditioning import Conditioner
from agent.line.channels import takes_view
from agent.line.programs import ProgramTable
from agent.rules.recipe import Recipe
from detector.choices import Polarity
from detector.correction.calibration import Calibration
from detector.errors import InputError
from detector.models.model import Model, locate_model
from flawgate.app.assembly.recipes import LoadedRecipe, load_recipe


@dataclass(frozen=True)
class Changes:
    """What to try in the place of a set-up's own."""

    model: str | None = None
    recipe: Path | None = None
    polarity: Polarity | None = None
    pixel_mm: float | None = None

    def to(self, setup: Setup) -> Setup:
        """Make them. Of several recipes, the one with the new one's number gives way."""
        recipes, numbers = list(setup.recipes), [one.number for one in setup.recipes]
        if self.recipe:
            number = Recipe.load(self.recipe).number if len(numbers) > 1 else numbers[0]
            if number not in numbers:
                known = ", ".join(map(str, numbers))
                raise InputError(
                    f"{self.recipe}: give it the number of the one it replaces: {known}"
                )
            recipes[numbers.index(number)] = RecipeSetup(path=self.recipe, number=number)
        model = locate_model(self.model) if self.model else setup.model
        polarity = self.polarity or setup.polarity
        return setup.replace(model=model, polarity=polarity, recipes=tuple(recipes))


class SourceConfig:
    """One source's set-up with its calibration, before anything is opened."""

    def __init__(self, setup: SourceSetup, polarity: Polarity, other_mm: float | None) -> None:
        """`other_mm` is a scale on trial, which overrules all others."""
        self._polarity, path, stated_mm = polarity, setup.calibration, setup.pixel_mm
        self._calibration = calibration = Calibration.load(path) if path else None
        if calibration and calibration.maps and polarity is Polarity.VOIDS_DARK:
            raise InputError(
                f"{path}: corrects raw counts, in which voids are bright, not {polarity}"
            )
        measured_mm = calibration.technique.pixel_mm if calibration else None
        if stated_mm and measured_mm and abs(stated_mm / measured_mm - 1) > 1e-3:
            raise InputError(
                f"a pixel is stated as {stated_mm:g} mm, but the calibration gives "
                f"{measured_mm:g} mm; remove the wrong one"
            )
        self.setup = setup.replace(pixel_mm=other_mm or measured_mm or stated_mm)

    def conditioner(self, *, live: bool = False) -> Conditioner:
        """Make a new one. Stored pictures may repeat, so only a live one looks for freezing."""
        can_freeze = live and self.setup.can_freeze
        return Conditioner(self._polarity, self._calibration, can_freeze=can_freeze)


class LoadedCell:
    """It opens no engine and no wire."""

    def __init__(self, setup: Setup, changes: Changes | None = None) -> None:
        setup = changes.to(setup) if changes else setup
        other_mm = changes.pixel_mm if changes else None
        self.sources = [SourceConfig(one, setup.polarity, other_mm) for one in setup.sources]
        model, self.recipes = Model.load(str(setup.model)), list[LoadedRecipe]()
        for one in setup.recipes:
            recipe = load_recipe(one.path, model, self._pixel_mm, setup.views, one.files)
            if problem := next(self._misfits(recipe), None):
                raise InputError(f"{recipe.source}: {problem}")
            self.recipes.append(recipe)
        recipes = (RecipeSetup(path=r.path, files=r.files, number=r.number) for r in self.recipes)
        sources = tuple(source.setup for source in self.sources)
        self.setup = setup.replace(sources=sources, recipes=tuple(recipes))
        """With the scales, files and numbers that were found."""

    @classmethod
    def of_options(
        cls,
        model: str = "weld",
        recipe: Path | None = None,
        polarity: Polarity = Polarity.VOIDS_BRIGHT,
        pixel_mm: float | None = None,
        calibration: Path | None = None,
    ) -> Self:
        """Load a cell of one source and one recipe, as `inspect` has."""
        sources = (SourceSetup(calibration=calibration, pixel_mm=pixel_mm),)
        recipes, path = (RecipeSetup(path=recipe),), locate_model(model)
        return cls(Setup(polarity=polarity, model=path, sources=sources, recipes=recipes))

    def sources_of(self, view: str) -> list[SourceConfig]:
        """List the sources that take a view."""
        return [one for one in self.sources if takes_view(one.setup.views, view)]

    def setup_as_run(self, programs: ProgramTable) -> Setup:
        """Give the set-up with the fingerprints that are in force."""
        pairs = zip(self.setup.recipes, programs.fingerprints(), strict=True)
        return self.setup.replace(recipes=tuple(r.replace(fingerprint=f.json) for r, f in pairs))

    def _pixel_mm(self, view: str, _: Model) -> float | None:
        if len(scales := {one.setup.pixel_mm for one in self.sources_of(view)}) != 1:
            problem = "its sources differ in scale" if scales else "no source of the cell takes it"
            raise InputError(f"{problem}; give each source its views")
        return scales.pop()

    def _misfits(self, recipe: LoadedRecipe) -> Iterator[str]:
        for other in self.recipes:
            if recipe.number == other.number or recipe.name == other.name:
                yield f"has the number or the name of {other.source}"
        for name, settings in recipe.judge.settings.items():
            if not (averages := {one.conditioner().average for one in self.sources_of(name)}):
                yield f'no source of the cell takes view "{name}"'
            if settings.view.travel and len(averages) > 1:
                yield f'the sources of view "{name}" average different numbers of frames'
