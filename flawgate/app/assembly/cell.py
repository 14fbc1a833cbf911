"""The one assembly of a cell: from a `Setup` to its sources and recipes, read and found to fit.

The line makes that set-up from its settings, `inspect` from its options, and a replay reads it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from adapters.recording.setup import RecipeSetup, Setup, SourceSetup
from adapters.sources.settings import FolderSettings, GenICamSettings
from agent.line.channels import takes_view
from agent.line.programs import ProgramTable
from agent.rules.recipe import Recipe
from agent.values.verdicts import Mode
from detector.choices import Polarity
from detector.errors import InputError
from detector.models.model import Model, locate_model
from flawgate.app.assembly.recipes import LoadedRecipe, load_recipe
from flawgate.app.assembly.sources import SourceConfig
from flawgate.app.settings import CellSettings, load_settings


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


class LoadedCell:
    """It opens no engine and no wire."""

    def __init__(self, setup: Setup, changes: Changes | None = None) -> None:
        self.setup = setup = changes.to(setup) if changes else setup
        other_mm = changes.pixel_mm if changes else None
        self.sources = [SourceConfig(one, setup.polarity, other_mm) for one in setup.sources]
        model, self.recipes = Model.load(str(setup.model)), list[LoadedRecipe]()
        for one in setup.recipes:
            recipe = load_recipe(one.path, model, self._pixel_mm, setup.views, one.files)
            if problem := next(self._misfits(recipe), None):
                raise InputError(f"{recipe.source}: {problem}")
            self.recipes.append(recipe)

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

    @classmethod
    def of_settings(cls, settings: CellSettings, folder: Path) -> Self:
        """Load a cell whose paths start at `folder`, and refuse what its wires cannot serve."""
        sources = tuple(
            SourceSetup(
                views=one.views,
                calibration=one.calibration and folder / one.calibration,
                pixel_mm=settings.pixel_mm,
                can_freeze=not (isinstance(one, FolderSettings) or one.allow_repeats),
            )
            for one in settings.source
        )
        recipes = tuple(RecipeSetup(path=folder / path) for path in settings.recipe)
        setup = Setup(
            cell=settings.name,
            mode=settings.mode,
            polarity=settings.polarity,
            model=locate_model(settings.model, folder),
            views=settings.views,
            sources=sources,
            recipes=recipes or (RecipeSetup(),),
        )
        for recipe in (cell := cls(setup)).recipes:
            if problem := next(_unserved(settings, recipe), None):
                raise InputError(f"{recipe.source}: {problem}")
        views = {view for recipe in cell.recipes for view in recipe.models}
        if unknown := {view for one in sources for view in one.views or ()} - views:
            raise InputError(f'source.views: no recipe has a view "{min(unknown)}"')
        return cell

    def sources_of(self, view: str) -> list[SourceConfig]:
        """List the sources that take a view."""
        return [one for one in self.sources if takes_view(one.setup.views, view)]

    def setup_as_run(self, programs: ProgramTable) -> Setup:
        """Complete the set-up with the scales, files and fingerprints that are in force."""
        recipes = tuple(
            RecipeSetup(path=r.path, files=r.files, number=p.number, fingerprint=p.fingerprint.json)
            for r, p in zip(self.recipes, programs, strict=True)
        )
        return self.setup.replace(sources=tuple(s.setup for s in self.sources), recipes=recipes)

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


def load_cell(config: Path) -> tuple[CellSettings, LoadedCell]:
    """Read all of a cell's files."""
    return (settings := load_settings(config)), LoadedCell.of_settings(settings, config.parent)


def _unserved(settings: CellSettings, recipe: LoadedRecipe) -> Iterator[str]:
    for source in settings.source:
        is_folder = isinstance(source, FolderSettings)
        is_unasked = is_folder or (isinstance(source, GenICamSettings) and not settings.plc)
        if is_unasked and (count := len(recipe.models)) > 1:
            giver = "a folder" if is_folder else "without a PLC, a camera"
            yield f"a part has {count} views, but {giver} gives one view a part"
    for name, model in recipe.models.items():
        takers = [one for one in settings.source if takes_view(one.views, name)]
        if settings.plc and takers[1:] and any(isinstance(one, GenICamSettings) for one in takers):
            yield f'view "{name}" would come from a camera and another source; give each its views'
        if settings.mode is Mode.AUTOMATIC and model.card.is_undertrained:
            yield f'model "{model.name}" misses most of its own training flaws; train it longer'
