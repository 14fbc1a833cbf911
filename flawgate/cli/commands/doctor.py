"""`flawgate doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.errors import InputError
from flawgate.cli.options import JsonOption

_FRAMES = 10


def doctor(
    config: Annotated[Path | None, Argument(help="A cell's settings, in TOML.")] = None,
    gentl: Annotated[Path | None, Option(help="A GenTL producer, the vendor's .cti file.")] = None,
    as_json: JsonOption = False,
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
    import json
    import logging

    from flawgate.commissioning.doctor import examine

    logging.disable(logging.INFO)
    checks = []
    for check in examine(config):
        checks.append(check)
        if not as_json:
            print(f"{'ok' if check.ok else 'FAILED':6}  {check.name:8}  {check.detail}", flush=True)
    healthy = all(check.ok for check in checks)
    if as_json:
        print(json.dumps({"ok": healthy, "checks": [check._asdict() for check in checks]}))
    raise Exit(0 if healthy else 2)


def _try_producer(gentl: Path, as_json: bool) -> None:
    import json

    from adapters.sources.genicam.trial import try_producer

    trial = try_producer(gentl, _FRAMES)
    if as_json:
        print(json.dumps(vars(trial)))
    else:
        for device in trial.devices:
            print("  ".join(f"{key} {value!r}" for key, value in device.items() if value))
        if trial.shape:
            height, width = trial.shape
            kind = f"{width}x{height} {trial.pixel_format}"
            print(f"{trial.frames} frames of {kind} from the first device, and {trial.lost} lost")
    if trial.problem:
        raise InputError(f"{gentl}: {trial.problem}")
