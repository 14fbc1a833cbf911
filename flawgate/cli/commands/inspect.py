"""`flawgate inspect`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.choices import Device, Polarity
from flawgate.cli.options import (
    CalibrationOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    PixelOption,
    PolarityOption,
    RecipeOption,
)


def inspect(
    paths: Annotated[list[Path], Argument(help="Images, or folders of them.")],
    model: ModelOption = "weld",
    recipe: RecipeOption = None,
    view: Annotated[
        str | None, Option(help="The view that the images show, if the recipe has several.")
    ] = None,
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

    If the recipe's weld moves, each path is one film: a folder of frames, or a file of pages.
    Exits with 0 if all are accepted, 1 for a reject or review, and 2 for a fault.

    Example: flawgate inspect radiographs/ --overlays overlays/
    """
    from agent.inspection.conditioning import Conditioner
    from detector.errors import InputError
    from detector.models.model import Model
    from flawgate.app.assembly.programs import ProgramBuilder
    from flawgate.app.assembly.recipes import load_recipe
    from flawgate.app.assembly.sources import load_calibration, scale_of
    from flawgate.app.inspect_files import Desk

    calibrated = load_calibration(calibration, polarity)
    criteria = load_recipe(recipe, Model.load(model), lambda *_: scale_of(pixel_mm, calibrated))
    views = criteria.judge.settings
    if (view := view or (next(iter(views)) if len(views) == 1 else "")) not in views:
        raise InputError(
            f"{criteria.source}: say with --view which of {', '.join(views)} these show"
        )
    conditioner = partial(Conditioner, polarity, calibrated)
    desk = Desk(paths, conditioner, films=bool(views[view].view.travel))
    program = ProgramBuilder(device, polarity, min_score).open(criteria, {view: [conditioner()]})
    status = desk.judge(program, as_json=as_json)
    if overlays:
        desk.draw(overlays, views[view].layout)
    raise Exit(status)
