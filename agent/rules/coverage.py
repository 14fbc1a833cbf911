"""Making sure that no indication can go unjudged through a name that is wrong or left out."""

import itertools
from collections.abc import Iterable, Mapping

from agent.rules.check import ViewSettings
from agent.rules.recipe import Recipe
from agent.rules.rule import Rule
from detector.errors import InputError

_SHAPES = "linear", "rounded"


def check_names(recipe: Recipe, settings: Mapping[str, ViewSettings]) -> None:
    """Refuse a view, zone or class that does not exist."""
    for number, rule in enumerate(recipe.rules, start=1):
        own = [setting for name, setting in settings.items() if name in (rule.views or [name])]
        known: dict[str, tuple[Iterable[str] | None, list[str]]] = {
            "view": (rule.views, list(settings)),
            "zone": (rule.zones, [zone for one in own for zone in one.layout.zone_names]),
            "class": (rule.classes, [name for one in own for name in one.card.classes]),
        }
        for kind, (named, existing) in known.items():
            for name in (name for name in named or () if name not in existing):
                there = ", ".join(dict.fromkeys(existing))
                raise InputError(
                    f'rule {number} "{rule.title}" names {kind} "{name}", but '
                    f"{'the model has' if kind == 'class' else 'there is only'} {there}"
                )


def check_coverage(recipe: Recipe, settings: Mapping[str, ViewSettings]) -> None:
    """Every class needs a rule in every zone and for both shapes, if only one that ignores it."""
    for view, setting in settings.items():
        zones = setting.layout.zone_names
        for zone, name in itertools.product(zones, setting.card.classes):
            rules = [rule for rule in recipe.rules if _covers(rule, view, zone, name)]
            bare = [s for s in _SHAPES if not any(rule.shape in (None, s) for rule in rules)]
            if bare:
                what = f"{bare[0]} {name}" if rules else name
                where = f' in zone "{zone}"' * (len(zones) > 1)
                where += f' in view "{view}"' * (len(settings) > 1)
                raise InputError(
                    f"no rule covers the model's {what}{where}; add one, if only with ignore = true"
                )
            ignoring = [rule for rule in rules if rule.ignore]
            for ignored, held in itertools.product(ignoring, (r for r in rules if not r.ignore)):
                if None in (ignored.shape, held.shape) or ignored.shape == held.shape:
                    raise InputError(
                        f'rule {recipe.rules.index(held) + 1} "{held.title}" limits class "{name}" '
                        f"where rule {recipe.rules.index(ignored) + 1} ignores it; narrow one"
                    )


def _covers(rule: Rule, view: str, zone: str, name: str) -> bool:
    return (
        name in rule.classes and view in (rule.views or [view]) and zone in (rule.zones or [zone])
    )
