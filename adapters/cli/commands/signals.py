"""`flawgate signals`."""

from typing import Annotated

from typer import Option

from adapters.cli.terminal.options import ConfigArgument, JsonOption
from detector.errors import InputError


def signals(
    config: ConfigArgument,
    block: Annotated[
        bool, Option("--block", help="Print the PLC's function block, in Structured Text.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a cell's signal map, codes and timing diagram, for the PLC's programmer.

    Example: flawgate signals cell.toml --block > flawgate.st
    """
    import json

    from adapters.cli.assembly.cell import load_cell
    from adapters.plc.manual import Manual

    settings, _, recipes = load_cell(config)
    if not settings.plc:
        raise InputError(f"{config}: has no [plc] section")
    views = {(one.judge.recipe.number, one.judge.recipe.name): list(one.models) for one in recipes}
    manual = Manual(settings.plc, views, settings.deadline_ms)
    if as_json:
        print(json.dumps(manual.as_json() | ({"block": manual.function_block()} if block else {})))
    else:
        print(manual.function_block() if block else manual.as_text())
