"""`flawgate qualify`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.choices import Device, SizeAxis
from detector.errors import InputError
from flawgate.cli import options

_Share = Annotated[float, Option(min=1e-5, max=0.99, help="To be shown with 95% confidence.")]


def qualify(
    data: Annotated[
        list[Path] | None, Argument(help="Recordings, or one folder of images.", show_default=False)
    ] = None,
    truth: Annotated[
        Path | None, Option(help="A CSV table with the columns part and disposition.")
    ] = None,
    out: Annotated[Path | None, Option(help="The report, a new HTML file.")] = None,
    cell: Annotated[Path | None, Option(help="Judge the images with this cell's set-up.")] = None,
    model: options.OtherModel = None,
    recipe: options.OtherRecipe = None,
    polarity: options.OtherPolarity = None,
    pixel_mm: options.PixelMm = None,
    recipe_number: options.RecipeNumber = None,
    max_escape: _Share = 0.1,
    max_false_reject: _Share = 0.1,
    unlabelled_are_sound: options.Unlabelled = False,
    virtual: Annotated[
        int, Option(min=0, max=100_000, help="Also try so many computed pores in the good parts.")
    ] = 0,
    attenuation: Annotated[
        float, Option(min=1e-4, max=10, help="The metal's, per millimetre, for those pores.")
    ] = 0.06,
    hit_miss: Annotated[
        Path | None, Option(help="Only fit a curve to this CSV table of flaws.")
    ] = None,
    size_column: Annotated[str, Option(help="In that table.")] = "size",
    hit_column: Annotated[str, Option(help="In that table.")] = "hit",
    size_axis: Annotated[SizeAxis, Option(help="What the logit is linear in.")] = SizeAxis.LOG,
    device: options.Device = Device.AUTO,
    as_json: options.Json = False,
) -> None:
    """Measure a set-up against the truth, and write one HTML report on it.

    Exits with 0 if the limits are demonstrated, and with 1 if they are not.

    Example: flawgate qualify recordings/ --truth dispositions.csv --out report.html
    """
    from adapters.reports.truth import read_hit_miss, read_truth
    from detector.files import check_writable
    from flawgate.cli import qualification_text
    from flawgate.cli.printing import progress, show

    if bool(data) == bool(hit_miss):
        raise InputError("give either recordings or images, or --hit-miss")
    if out:
        check_writable(out)
    if hit_miss:
        pod = read_hit_miss(hit_miss, size_column, hit_column, size_axis)
        if out:
            from adapters.reports.qualification import render_pod, write_report

            write_report(out, render_pod(pod, str(hit_miss)))
        show(pod.figures(), [qualification_text.curve("POD", pod.figures())], as_json)
        raise Exit(bool(pod.shortfall))

    from adapters.system.stop_signals import stop_is_an_error
    from agent.validation.qualification import Limits
    from agent.validation.virtual import VirtualPores
    from flawgate.app.assembly.cell import Changes
    from flawgate.app.validation.qualify import Qualifying

    pores, paths = VirtualPores(virtual, attenuation) if virtual else None, data or []
    changes, truths = (
        Changes(model, recipe, polarity, pixel_mm),
        read_truth(truth) if truth else None,
    )
    with stop_is_an_error(lambda: "stopped before the last part"), progress("judging") as advance:
        work = Qualifying(truths, device, recipe_number, pores, advance)
        work.add(paths, cell, changes, unlabelled_are_sound=unlabelled_are_sound)
    out = out or Path(f"qualification-{datetime.now().astimezone():%Y%m%d-%H%M%S}.html")
    limits = Limits(max_escape, max_false_reject)
    result = work.conclude(limits, size_axis, ", ".join(map(str, paths)), out)
    digest = work.fingerprint and work.fingerprint.digest
    told = result.figures() | {"fingerprint": digest, "report": str(out), "notes": work.notes}
    show(
        told, qualification_text.lines(told, result.shortfalls, virtual=bool(work.virtual)), as_json
    )
    raise Exit(bool(result.shortfalls))
