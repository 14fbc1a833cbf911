"""`flawgate doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.errors import InputError
from flawgate.cli import options

_FRAMES = 10


def doctor(
    config: Annotated[Path | None, Argument(help="A cell's settings, in TOML.")] = None,
    gentl: Annotated[Path | None, Option(help="A GenTL producer, the vendor's .cti file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check a cell's model, GPU, sources, PLC, database and disk. It moves nothing on the line.

    With --gentl, list a producer's devices, and take ten frames from the first in a free run.
    Exits with 2 if anything is wrong.

    Example: flawgate doctor cell.toml
    """
    if config and not gentl:
        _examine(config, as_json)
    elif gentl and not config:
        _try_producer(gentl, as_json)
    else:
        raise InputError("give either a cell's settings or --gentl")


def _examine(config: Path, as_json: bool) -> None:
    import logging

    from flawgate.cli.printing import show
    from flawgate.commissioning.doctor import examine

    logging.disable(logging.INFO)
    checks = []
    for check in examine(config):
        checks.append(check)
        if not as_json:
            print(f"{'ok' if check.ok else 'FAILED':6}  {check.name:8}  {check.detail}", flush=True)
    healthy = all(check.ok for check in checks)
    show({"ok": healthy, "checks": [check._asdict() for check in checks]}, [], as_json)
    raise Exit(0 if healthy else 2)


def _try_producer(gentl: Path, as_json: bool) -> None:
    from adapters.sources.genicam.trial import try_producer
    from flawgate.cli.printing import show

    trial = try_producer(gentl, _FRAMES)
    lines = ["  ".join(f"{k} {v!r}" for k, v in device.items() if v) for device in trial.devices]
    if trial.shape:
        kind = f"{trial.shape[1]}x{trial.shape[0]} {trial.pixel_format}"
        lines += [f"{trial.frames} frames of {kind} from the first device, and {trial.lost} lost"]
    show(vars(trial), lines, as_json)
    if trial.problem:
        raise InputError(f"{gentl}: {trial.problem}")
