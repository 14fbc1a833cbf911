"""`flawgate recipe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Typer

from flawgate.cli import options

recipe = Typer(
    help="Check a recipe, or print its schema.\n\nExample: flawgate recipe check recipe.toml",
    no_args_is_help=True,
)


@recipe.command()
def check(
    path: Annotated[Path, Argument(metavar="RECIPE", help="A recipe, in TOML.")],
    model: options.Model = "weld",
    pixel_mm: options.PixelMm = None,
    as_json: options.Json = False,
) -> None:
    """Print a recipe in plain words, and run its examples. Exits with 1 if one fails.

    Without --pixel-mm, it is checked at the scale of the model.

    Example: flawgate recipe check config/recipes/api-1104.toml
    """
    from flawgate.app.assembly.recipes import check_recipe
    from flawgate.cli.printing import show

    words, trials = check_recipe(path, model, pixel_mm)
    examples, lines = [], [*words, ""]
    for trial in trials:
        example, reasons = trial.example, [reason.message for reason in trial.reasons]
        told = {"name": example.name, "expected": example.verdict, "verdict": trial.outcome}
        examples.append(told | {"passed": trial.passed, "reasons": reasons})
        wanted = " by rule ".join(filter(None, [example.verdict, example.rule]))
        if trial.passed:
            lines.append(f"ok      {example.name}: {wanted}")
        else:
            lines.append(f"FAILED  {example.name}: {wanted} is expected, but it is {trial.outcome}")
            lines += [f"          {reason}" for reason in reasons]
    lines.append(f"{sum(trial.passed for trial in trials)} of {len(trials)} examples pass.")
    show({"words": words, "examples": examples}, lines, as_json)
    raise Exit(not all(trial.passed for trial in trials))


@recipe.command()
def schema() -> None:
    """Print the JSON Schema of recipes, with which an editor completes and checks them.

    Example: flawgate recipe schema > recipe.schema.json
    """
    import json

    from agent.rules.recipe import Recipe

    print(json.dumps(Recipe.model_json_schema(), indent=1))
