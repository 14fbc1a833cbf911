"""`flawgate doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from adapters.cli.options import JsonOption
from detector.errors import InputError

_FRAMES = 10


def doctor(
    gentl: Annotated[Path, Option(help="A GenTL producer, the vendor's .cti file.")],
    as_json: JsonOption = False,
) -> None:
    """List a producer's devices, and take ten frames from the first in a free run.

    Example: flawgate doctor --gentl /opt/vendor/producer.cti
    """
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
