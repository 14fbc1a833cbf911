"""`flawgate replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.choices import Device
from detector.errors import InputError
from flawgate.cli.options import (
    DeviceOption,
    JsonOption,
    OtherModelOption,
    OtherPolarityOption,
    OtherRecipeOption,
    PixelOption,
)


def replay(
    recordings: Annotated[list[Path], Argument(help="MCAP files, or folders of them.")],
    model: OtherModelOption = None,
    recipe: OtherRecipeOption = None,
    polarity: OtherPolarityOption = None,
    pixel_mm: PixelOption = None,
    real_time: Annotated[
        bool, Option("--real-time", help="Keep the recorded pace. Otherwise run flat out.")
    ] = False,
    pictures: Annotated[Path, Option(help="Where each flip is drawn.")] = Path("flawgate-flips"),
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Judge recorded parts again, and list each verdict that flips. Exits with 1 if any does.

    It uses the recorded set-up, but for what is given here. It drives no PLC and writes no log.

    Example: flawgate replay monday.mcap --recipe stricter.toml
    """
    from flawgate.app.assembly.offline import Changes
    from flawgate.app.validation.replay import ReplayReport
    from flawgate.app.validation.rerun import reruns

    if pictures.is_file():
        raise InputError(f"--pictures: {pictures} is a file; name a folder")
    report = ReplayReport(pictures)
    for rerun in reruns(recordings, Changes(model, recipe, polarity, pixel_mm), device):
        report.add(rerun, paced=real_time)
    if not report.parts:
        raise InputError(f"{recordings[0]}: holds no whole part")
    print(report.as_json() if as_json else report)
    raise Exit(bool(report.flips))
