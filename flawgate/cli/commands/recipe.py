"""`flawgate recipe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Typer

from flawgate.cli.options import JsonOption, ModelOption, PixelOption

recipe = Typer(
    help="Check a recipe, or print its schema.\n\nExample: flawgate recipe check recipe.toml",
    no_args_is_help=True,
)


@recipe.command()
def check(
    path: Annotated[Path, Argument(metavar="RECIPE", help="A recipe, in TOML.")],
    model: ModelOption = "weld",
    pixel_mm: PixelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a recipe in plain words, and run its examples. Exits with 1 if one fails.

    Without --pixel-mm, it is checked at the scale of the model.

    Example: flawgate recipe check config/recipes/api-1104.toml
    """
    import json

    from agent.inspection.welds.plan import plan_film
    from agent.rules.examples import run_examples
    from agent.rules.wording import describe
    from detector.errors import InputError
    from detector.models.model import Model
    from flawgate.app.assembly.recipes import load_recipe

    judge = load_recipe(path, Model.load(model), lambda _, m: pixel_mm or m.card.pixel_mm).judge
    try:
        for view in judge.settings:
            plan_film(view, judge)
        words, trials = list(describe(judge)), list(run_examples(judge))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    examples = [
        {
            "name": trial.example.name,
            "expected": trial.example.verdict,
            "verdict": trial.outcome,
            "passed": trial.passed,
            "reasons": [reason.message for reason in trial.reasons],
        }
        for trial in trials
    ]
    if as_json:
        print(json.dumps({"words": words, "examples": examples}))
    else:
        print(*words, "", sep="\n")
        for trial in trials:
            wanted = " by rule ".join(filter(None, [trial.example.verdict, trial.example.rule]))
            told = f"ok      {trial.example.name}: {wanted}"
            print(
                told
                if trial.passed
                else f"FAILED  {told[8:]} is expected, but it is {trial.outcome}"
            )
            for reason in () if trial.passed else trial.reasons:
                print(f"          {reason.message}")
        print(f"{sum(trial.passed for trial in trials)} of {len(trials)} examples pass.")
    raise Exit(not all(trial.passed for trial in trials))


@recipe.command()
def schema() -> None:
    """Print the JSON Schema of recipes, with which an editor completes and checks them.

    Example: flawgate recipe schema > recipe.schema.json
    """
    import json

    from agent.rules.recipe import Recipe

    print(json.dumps(Recipe.model_json_schema(), indent=1))
