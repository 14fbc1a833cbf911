"""`flawgate replay`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from detector.choices import Device
from flawgate.cli import options

if TYPE_CHECKING:
    from flawgate.app.validation.replay import ReplayReport


def replay(
    recordings: Annotated[list[Path], Argument(help="MCAP files, or folders of them.")],
    model: options.OtherModel = None,
    recipe: options.OtherRecipe = None,
    polarity: options.OtherPolarity = None,
    pixel_mm: options.PixelMm = None,
    real_time: Annotated[
        bool, Option("--real-time", help="Keep the recorded pace. Otherwise run flat out.")
    ] = False,
    pictures: Annotated[Path, Option(help="Where each flip is drawn.")] = Path("flawgate-flips"),
    device: options.Device = Device.AUTO,
    as_json: options.Json = False,
) -> None:
    """Judge recorded parts again, and list each verdict that flips. Exits with 1 if any does.

    It uses the recorded set-up, but for what is given here. It drives no PLC and writes no log.

    Example: flawgate replay monday.mcap --recipe stricter.toml
    """
    from adapters.system.stop_signals import stop_is_an_error
    from flawgate.app.assembly.cell import Changes
    from flawgate.app.validation.replay import replay
    from flawgate.cli.printing import progress, show

    changes = Changes(model, recipe, polarity, pixel_mm)
    stopping = stop_is_an_error(lambda: "stopped before the end of the recording")
    with stopping, progress("replaying") as advance:
        report = replay(recordings, changes, device, pictures, advance, paced=real_time)
    show(report.as_json(), _lines(report, pictures), as_json)
    raise Exit(bool(report.flips))


def _lines(report: ReplayReport, pictures: Path) -> Iterator[str]:
    from agent.values.fingerprint import tell

    for before, after in ((flip.before, flip.after) for flip in report.flips):
        reasons = "; ".join(one.message for one in after.reasons)
        reasons = reasons or f"it was: {before.findings[0].message}"
        yield f"{f'{before.outcome} -> {after.outcome}':16}  {before.label}  {reasons}"
    if report.carried:
        yield "Faults that are carried over from the recording:"
    for one in report.carried:
        yield f"  {one.label or '(unknown part)'}  {one.carried and one.carried.message}"
    if left_out := len(report.incomplete) + report.unfinished:
        yield f"Left out: {left_out} parts whose frames or verdict are not all recorded."
    yield f"Changed: {tell(report.changes)}." if report.changes else "The set-up is as recorded."
    drawn = f" See {pictures}." * any(flip.pictures for flip in report.flips)
    total = f"{report.parts} parts at {report.frames / report.seconds:.0f} frames a second"
    yield f"{total}: {len(report.flips)} flipped, {len(report.carried)} faults carried over.{drawn}"
