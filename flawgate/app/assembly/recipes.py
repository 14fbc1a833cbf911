"""From a recipe's file to a judge, with the models, scales and images of its views."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.inspection.welds.plan import plan_film
from agent.rules.check import ViewSettings
from agent.rules.examples import JudgedExample, run_examples
from agent.rules.judge import Judge
from agent.rules.layout import Layout
from agent.rules.recipe import Recipe
from agent.rules.view import View
from agent.rules.wording import describe
from detector.errors import InputError
from detector.models.model import Model, locate_model

MAIN = ("main",)


@dataclass(frozen=True)
class LoadedRecipe:
    """A recipe that has been found to fit."""

    source: str
    """What an error calls it."""
    judge: Judge
    models: dict[str, Model]
    """By view."""
    path: Path | None
    files: dict[str, Path]
    """Where the models and images that it names were found."""
    number: int
    name: str

    def choose_view(self, view: str | None) -> str:
        """Name the view that some images show, which may be left out if there is only one."""
        if (view := view or (min(self.models) if len(self.models) == 1 else "")) in self.models:
            return view
        views = ", ".join(self.models)
        raise InputError(f"{self.source}: say with --view which of {views} these show")


def load_recipe(
    path: Path | None,
    model: Model,
    pixel_mm: Callable[[str, Model], float | None] = lambda *_: None,
    views: Sequence[str] | None = None,
    copies: Mapping[str, Path] | None = None,
) -> LoadedRecipe:
    """Read a recipe, or make the default. A view's own model and scale come before those given.

    `copies` stand in for the files that it names.
    """
    recipe = Recipe.load(path) if path else Recipe.forbidding_all(model.card)
    source, folder = str(path or "default recipe"), path.parent if path else Path()
    if views and recipe.views and list(views) != list(recipe.views):
        raise InputError(
            f"{source}: has the views {', '.join(recipe.views)}, but the cell lists "
            f"{', '.join(views)}; remove the cell's list"
        )
    models, settings, files = {}, {}, dict(copies or {})

    def locate(image: Path) -> Path:
        return files.setdefault(image.as_posix(), folder / image)

    for name, view in (recipe.views or dict.fromkeys(views or MAIN, View())).items():
        try:
            if view.model and view.model not in files:
                files[view.model] = locate_model(view.model, folder)
            own = models[name] = Model.load(str(files[view.model])) if view.model else model
            scale = view.pixel_mm or pixel_mm(name, own)
            own.card.zoom(scale)
            settings[name] = ViewSettings(view, own.card, scale, Layout(view, locate))
        except InputError as error:
            users = [n for n, rule in enumerate(recipe.rules, 1) if _uses(rule.zones, str(error))]
            rules = f", which rule {users[0]} uses" if users else ""
            raise InputError(f'{source}: view "{name}"{rules}: {error}') from error
    try:
        judge = Judge(recipe, settings)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return LoadedRecipe(source, judge, models, path, files, recipe.number, recipe.name)


def check_recipe(
    path: Path, model: str, pixel_mm: float | None
) -> tuple[list[str], list[JudgedExample]]:
    """Put a recipe in plain words, and run its examples."""
    judge = load_recipe(path, Model.load(model), lambda _, m: pixel_mm or m.card.pixel_mm).judge
    try:
        for view in judge.settings:
            plan_film(view, judge)
        return list(describe(judge)), list(run_examples(judge))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _uses(zones: Sequence[str] | None, message: str) -> bool:
    return any(f'zone "{zone}"' in message for zone in zones or ())
