"""The `flawgate` program."""

import logging
import sys

import typer

from adapters.system.console_log import start_logging
from detector.errors import InputError
from flawgate.cli.commands import (
    accounts,
    approve,
    bench,
    calibrate,
    capture,
    demo,
    doctor,
    drill,
    evaluate,
    export,
    init,
    inspect,
    models,
    qualify,
    recipe,
    records,
    replay,
    run,
    signals,
    simulate,
    train,
)

ERROR_STATUS = 2

app = typer.Typer(
    help="X-ray line inspection for castings and welds.\n\nExample: flawgate demo --parts 60",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_LINE = demo.demo, init.init, run.run, inspect.inspect
_VALIDATION = replay.replay, qualify.qualify, approve.approve
_WORKBENCH = train.train, evaluate.evaluate, models.models, export.export
_COMMISSIONING = doctor.doctor, capture.capture, calibrate.calibrate, signals.signals, drill.drill
for command in (*_LINE, *_COMMISSIONING, bench.bench, *_VALIDATION, *_WORKBENCH):
    app.command()(command)
app.add_typer(accounts.accounts, name="accounts")
app.add_typer(recipe.recipe, name="recipe")
app.add_typer(records.records, name="records")
app.add_typer(simulate.simulate, name="simulate")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Whatever goes wrong, the status is never the one of a verdict."""
    start_logging()
    # A file's name need not be valid in the terminal's encoding.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(arguments, prog_name="flawgate")
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, InputError | OSError):
            print(f"flawgate: {cause}", file=sys.stderr)
        else:
            logging.getLogger(__name__).exception("flawgate: internal error")
        sys.exit(ERROR_STATUS)
