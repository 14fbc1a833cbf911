"""`flawgate inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from adapters.cli.options import (
    CalibrationOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    PixelOption,
    PolarityOption,
    RecipeOption,
)
from detector.choices import Device, Polarity


def inspect(
    paths: Annotated[list[Path], Argument(help="Images, or folders of them.")],
    model: ModelOption = "weld",
    recipe: RecipeOption = None,
    polarity: PolarityOption = Polarity.VOIDS_BRIGHT,
    pixel_mm: PixelOption = None,
    calibration: CalibrationOption = None,
    min_score: Annotated[
        float,
        Option(
            min=0,
            max=1,
            show_default=False,
            help="Also list indications down to this score, or 0.05. No verdict changes.",
        ),
    ] = 1.0,
    overlays: Annotated[
        Path | None, Option(help="Write each image with its indications into this folder.")
    ] = None,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Judge images, one part each, with the same code as the line.

    Exits with 0 if all are accepted, 1 for a reject or review, and 2 for a fault.

    Example: flawgate inspect radiographs/ --overlays overlays/
    """
    from adapters.cli.channels import load_calibration, scale_of
    from adapters.cli.desk import Desk
    from adapters.cli.inspector import load_judge, open_inference
    from agent.conditioning import Conditioner
    from detector.images.folders import expand
    from detector.models.model import Model

    desk = Desk(expand(paths), overlays, as_json=as_json)
    loaded = Model.load(model)
    calibrated = load_calibration(calibration, polarity)
    judge = load_judge(loaded, recipe, scale_of(pixel_mm, calibrated))
    inference = open_inference(loaded, judge, device, polarity, min_score)
    raise Exit(desk.judge(inference, lambda: Conditioner(polarity, calibrated)))
