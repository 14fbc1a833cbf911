"""`flawgate signals`."""

from typing import Annotated

from typer import Option

from detector.errors import InputError
from flawgate.cli import options


def signals(
    config: options.Config,
    block: Annotated[
        bool, Option("--block", help="Print the PLC's function block, in Structured Text.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Print a cell's signal map, codes and timing diagram, for the PLC's programmer.

    Example: flawgate signals cell.toml --block > flawgate.st
    """
    import json

    from adapters.plc.manual import Manual
    from flawgate.app.assembly.from_settings import load_cell

    settings, cell = load_cell(config)
    if not settings.plc:
        raise InputError(f"{config}: has no [plc] section")
    views = {(one.number, one.name): list(one.models) for one in cell.recipes}
    manual = Manual(settings.plc, views, settings.deadline_ms)
    if as_json:
        print(json.dumps(manual.as_json() | ({"block": manual.function_block()} if block else {})))
    else:
        print(manual.function_block() if block else manual.as_text())
