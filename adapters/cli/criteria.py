"""From a recipe's file to a judge, with the models, scales and images of its views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.rules.check import Setting
from agent.rules.judge import Judge
from agent.rules.recipe import Recipe
from agent.rules.view import View
from agent.views.layout import Layout
from detector.errors import InputError
from detector.models.model import Model

MAIN = ("main",)


@dataclass(frozen=True)
class Criteria:
    """A recipe that has been found to fit."""

    source: str
    """What an error calls it."""
    judge: Judge
    models: dict[str, Model]
    """By view."""


def load_criteria(
    path: Path | None,
    model: Model,
    pixel_mm: Callable[[str, Model], float | None] = lambda *_: None,
    views: Sequence[str] | None = None,
) -> Criteria:
    """Read a recipe, or make the default. A view's own model and scale come before those given."""
    recipe = Recipe.load(path) if path else Recipe.forbidding_all(model.card)
    source, folder = str(path or "default recipe"), path.parent if path else Path()
    if views and recipe.views and list(views) != list(recipe.views):
        raise InputError(
            f"{source}: has the views {', '.join(recipe.views)}, but the cell lists "
            f"{', '.join(views)}; remove the cell's list"
        )
    models, settings = {}, {}
    for name, view in (recipe.views or dict.fromkeys(views or MAIN, View())).items():
        try:
            own = models[name] = Model.load(view.model, folder) if view.model else model
            scale = view.pixel_mm or pixel_mm(name, own)
            own.card.zoom(scale)
            settings[name] = Setting(view, own.card, scale, Layout(view, folder))
        except InputError as error:
            users = [n for n, rule in enumerate(recipe.rules, 1) if _uses(rule.zones, str(error))]
            rules = f", which rule {users[0]} uses" if users else ""
            raise InputError(f'{source}: view "{name}"{rules}: {error}') from error
    try:
        return Criteria(source, Judge(recipe, settings), models)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _uses(zones: Sequence[str] | None, message: str) -> bool:
    return any(f'zone "{zone}"' in message for zone in zones or ())
