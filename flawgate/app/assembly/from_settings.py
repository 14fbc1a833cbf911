"""From a cell's settings to its set-up."""

from collections.abc import Iterator
from pathlib import Path

from adapters.recording.setup import RecipeSetup, Setup, SourceSetup
from adapters.sources.settings import FolderSettings, GenICamSettings
from agent.line.channels import takes_view
from agent.values.verdicts import Mode
from detector.errors import InputError
from detector.models.model import locate_model
from flawgate.app.assembly.cell import LoadedCell
from flawgate.app.assembly.recipes import LoadedRecipe
from flawgate.app.settings import CellSettings, load_settings


def cell_of(settings: CellSettings, folder: Path) -> LoadedCell:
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
    for recipe in (cell := LoadedCell(setup)).recipes:
        if problem := next(_unserved(settings, recipe), None):
            raise InputError(f"{recipe.source}: {problem}")
    views = {view for recipe in cell.recipes for view in recipe.models}
    if unknown := {view for one in sources for view in one.views or ()} - views:
        raise InputError(f'source.views: no recipe has a view "{min(unknown)}"')
    return cell


def load_cell(config: Path) -> tuple[CellSettings, LoadedCell]:
    """Read all of a cell's files."""
    return (settings := load_settings(config)), cell_of(settings, config.parent)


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
