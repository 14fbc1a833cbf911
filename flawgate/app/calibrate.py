"""Measuring a panel, and saving its calibration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from detector.correction.calibration import Calibration, Technique
from detector.correction.survey import Stack, measure_panel
from detector.errors import InputError
from detector.files import check_writable
from detector.images.folders import expand
from detector.schema import explain


def calibrate(
    out: Path, dark: Sequence[Path], flat: Sequence[Path], **keys: float | None
) -> tuple[Calibration, dict[str, Any]]:
    """Give it with its figures. `keys` are those of its `Technique`."""
    try:
        technique = Technique.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"--{explain(error).replace('_', '-')}") from error
    check_writable(out)
    darks, flats = (Stack.read(expand(paths)) if paths else None for paths in (dark, flat))
    maps = measure_panel(darks, flats) if darks else None
    (calibration := Calibration(technique, maps)).save(out)
    figures = calibration.description | {"pixel_mm": technique.pixel_mm}
    if darks and maps:
        figures |= {
            "shape": maps.dark.shape,
            "dark_frames": darks.count,
            "flat_frames": flats.count if flats else 0,
            "bad_pixels": int(maps.bad.mask.sum()),
            "largest_cluster_px": int(maps.bad.clusters[1].max(initial=0)),
            "too_wide_to_fill": len(maps.bad.holes_xy) > 0,
        }
    return calibration, figures
