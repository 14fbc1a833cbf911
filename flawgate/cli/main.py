"""The `flawgate` program."""

import logging
import sys
from pkgutil import resolve_name

import typer

from adapters.system.console_log import start_logging
from detector.errors import InputError

ERROR_STATUS = 2

app = typer.Typer(
    help="X-ray line inspection for castings and welds.\n\nExample: flawgate demo --parts 60",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = (
    *("demo", "init", "run", "inspect"),
    *("doctor", "capture", "calibrate", "signals", "drill", "bench", "simulate"),
    *("replay", "qualify", "approve", "records", "accounts", "recipe"),
    *("train", "evaluate", "models", "export"),
)
for name in _COMMANDS:
    if isinstance(command := resolve_name(f"flawgate.cli.commands.{name}:{name}"), typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command()(command)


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
