"""`flawgate inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.choices import Device, Polarity
from flawgate.cli import options


def inspect(
    paths: Annotated[list[Path], Argument(help="Images, or folders of them.")],
    model: options.Model = "weld",
    recipe: options.Recipe = None,
    view: Annotated[
        str | None, Option(help="The view that the images show, if the recipe has several.")
    ] = None,
    polarity: options.Polarity = Polarity.VOIDS_BRIGHT,
    pixel_mm: options.PixelMm = None,
    calibration: options.Calibration = None,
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
    device: options.Device = Device.AUTO,
    as_json: options.Json = False,
) -> None:
    """Judge images, one part each, with the same code as the line.

    If the recipe's weld moves, each path is one film: a folder of frames, or a file of pages.
    Exits with 0 if all are accepted, 1 for a reject or review, and 2 for a fault.

    Example: flawgate inspect radiographs/ --overlays overlays/
    """
    import gc
    import json
    import sys
    from collections import Counter

    from adapters.reports import verdicts
    from adapters.system.stop_signals import stop_is_an_error
    from agent.values.verdicts import Outcome
    from flawgate.app.assembly.cell import LoadedCell
    from flawgate.app.assembly.programs import Engines
    from flawgate.app.inspect_files import FileInspection
    from flawgate.cli.printing import as_line, as_tally, progress, tracked

    cell = LoadedCell.of_options(model, recipe, polarity, pixel_mm, calibration)
    work = FileInspection(paths, cell, Engines(device, min_score), view)
    gc.freeze()  # a full collection would walk all that was imported
    total, outcomes = len(work.names), Counter[Outcome]()
    with (
        stop_is_an_error(lambda: f"stopped with {total - work.done} of {total} files not judged"),
        progress("inspecting", beside_output=True) as advance,
    ):
        for one in work.verdicts():
            print(
                json.dumps({"file": one.part_id} | verdicts.as_json(one))
                if as_json
                else as_line(one)
            )
            if not one.section:
                outcomes[one.outcome] += 1
                advance(total)
    print(as_tally(outcomes), file=sys.stderr)
    if overlays:
        list(tracked(work.write_overlays(overlays), total, "drawing"))
    raise Exit(2 if outcomes[Outcome.FAULT] else outcomes[Outcome.ACCEPT] < total)
