"""Short ways to write recipes and indications in tests."""

import tomllib
from pathlib import Path

import numpy as np

from agent.rules.check import ViewSettings
from agent.rules.examples import run_example
from agent.rules.judge import Judge
from agent.rules.layout import Layout
from agent.rules.recipe import Example, Recipe
from agent.rules.view import View
from agent.values.scenes import Scene
from detector.indications import Indications
from detector.models.card import Card
from detector.outlines import Outline

CARD = Card(
    classes=("pore", "slag", "crack"), review_score=0.25, reject_score=0.5, layout="heatmap"
)


def judge_of(text, pixel_mm=0.1, card=CARD, folder=Path(), *, complete=True):
    """Read a recipe. With `complete`, the classes that it does not name are ignored."""
    keys = {"name": "test"} | tomllib.loads(text)
    named = {name for rule in keys["rules"] for name in rule["classes"]}
    if complete and (rest := [name for name in card.classes if name not in named]):
        keys["rules"].append({"classes": rest, "ignore": True})
    recipe = Recipe.model_validate(keys)
    views = recipe.views or {"main": View()}
    return Judge(
        recipe,
        {
            n: ViewSettings(v, card, v.pixel_mm or pixel_mm, Layout(v, folder.joinpath))
            for n, v in views.items()
        },
    )


def flaw(name, length, width=None, x=0, y=0, count=1, pitch=None, **more):
    """An ellipse, with all its lengths in millimetres."""
    sizes = {"length": length, "width": width, "pitch": pitch}
    keys = {key: f"{value:.6f} mm" for key, value in sizes.items() if value}
    return {"class": name, "at": [f"{x:.6f} mm", f"{y:.6f} mm"], "count": count, **keys, **more}


def trial(judge, flaws, **keys):
    return run_example(judge, Example(name="", verdict="accept", indications=flaws, **keys))


def scene_of(rows, view="main", **keys):
    """Each row is a class, a score and an outline's points."""
    outlines = [Outline(np.array(points, np.float32)) for *_, points in rows]
    found = Indications.of_outlines([r[0] for r in rows], [r[1] for r in rows], outlines)
    return Scene(view, found, **keys)
