"""`flawgate calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.errors import InputError
from flawgate.cli.options import JsonOption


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
    as_json: JsonOption = False,
) -> None:
    """Measure a panel's offset, gain and bad pixels, and fix its averaging and scale.

    Example: flawgate calibrate --dark dark/ --flat flat/ --pitch-mm 0.2 --magnification 1.6
    --out panel.calibration
    """
    import json

    from pydantic import ValidationError

    from detector.correction.calibration import Calibration, Technique
    from detector.correction.survey import Stack, measure_panel
    from detector.files import check_writable
    from detector.images.folders import expand
    from detector.schema import explain

    if (pitch_mm is None) != (magnification is None):
        raise InputError("the scale needs both --pitch-mm and --magnification")
    if flat and not dark:
        raise InputError("--flat needs --dark, since the gain is measured from the dark level")
    if not (dark or pitch_mm or average != 1):
        raise InputError("nothing to calibrate; give --dark and --flat, --pitch-mm or --average")
    try:
        technique = Technique(average=average, pitch_mm=pitch_mm, magnification=magnification)
    except ValidationError as error:
        raise InputError(f"--{explain(error).replace('_', '-')}") from error
    check_writable(out)
    darks, flats = (Stack.read(expand(paths)) if paths else None for paths in (dark, flat))
    maps = measure_panel(darks, flats) if darks else None
    (calibration := Calibration(technique, maps)).save(out)

    report = calibration.description | {"pixel_mm": technique.pixel_mm}
    if darks and maps:
        report |= {
            "shape": maps.dark.shape,
            "dark_frames": darks.count,
            "flat_frames": flats.count if flats else 0,
            "bad_pixels": int(maps.bad.mask.sum()),
            "largest_cluster_px": int(maps.bad.clusters[1].max(initial=0)),
            "too_wide_to_fill": len(maps.bad.holes_xy) > 0,
        }
    if as_json:
        print(json.dumps(report))
        return
    print(f"Wrote {out}. Name it as the source's calibration.")
    if darks and maps:
        print(
            "  {dark_frames} dark and {flat_frames} flat frames: {bad_pixels} bad pixels, "
            "at most {largest_cluster_px} in a cluster".format_map(report)
        )
        for x, y in maps.bad.holes_xy[:1]:
            print(f"  a patch at x {x}, y {y} is too wide to fill; keep the zones off it")
    if technique.pixel_mm:
        print(f"  a pixel is {technique.pixel_mm:.4g} mm at the part")
    if average > 1:
        print(f"  {average} frames make one radiograph")
