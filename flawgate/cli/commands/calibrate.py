"""`flawgate calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.errors import InputError
from flawgate.cli import options

_PANEL = (
    "  {dark_frames} dark and {flat_frames} flat frames: {bad_pixels} bad pixels, "
    "at most {largest_cluster_px} in a cluster"
)


def calibrate(
    out: Annotated[Path, Option(help="The calibration file to write.")],
    dark: Annotated[
        list[Path] | None, Option(help="Raw frames with the tube off: a folder or a file.")
    ] = None,
    flat: Annotated[
        list[Path] | None, Option(help="Raw frames of the empty beam, not burnt out.")
    ] = None,
    average: Annotated[int, Option(help="So many frames make one radiograph.")] = 1,
    pitch_mm: Annotated[float | None, Option(help="The size of the panel's pixels.")] = None,
    magnification: Annotated[
        float | None, Option(help="Distance from tube to panel, over that from tube to part.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a panel's offset, gain and bad pixels, and fix its averaging and scale.

    Example: flawgate calibrate --dark dark/ --flat flat/ --pitch-mm 0.2 --magnification 1.6
    --out panel.calibration
    """
    from flawgate.app.calibrate import calibrate
    from flawgate.cli.printing import show

    if (pitch_mm is None) != (magnification is None):
        raise InputError("the scale needs both --pitch-mm and --magnification")
    if flat and not dark:
        raise InputError("--flat needs --dark, since the gain is measured from the dark level")
    if not (dark or pitch_mm or average != 1):
        raise InputError("nothing to calibrate; give --dark and --flat, --pitch-mm or --average")
    technique = {"average": average, "pitch_mm": pitch_mm, "magnification": magnification}
    calibration, told = calibrate(out, dark or [], flat or [], **technique)
    lines = [f"Wrote {out}. Name it as the source's calibration."]
    if calibration.maps:
        lines.append(_PANEL.format_map(told))
        for x, y in calibration.maps.bad.holes_xy[:1]:
            lines.append(f"  a patch at x {x}, y {y} is too wide to fill; keep the zones off it")
    if told["pixel_mm"]:
        lines.append(f"  a pixel is {told['pixel_mm']:.4g} mm at the part")
    show(told, lines + [f"  {average} frames make one radiograph"] * (average > 1), as_json)
