"""`flawgate init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from detector.errors import InputError

_TEMPLATES = Path(__file__).parents[2] / "app/templates"
_SAMPLES = {"sound-1": False, "sound-2": False, "flawed-1": True, "flawed-2": True}


def init(folder: Annotated[Path, Argument(help="Where to write the cell.")]) -> None:
    """Write a commented cell and recipe, with a few simulated images, that run as they are.

    Example: flawgate init my-cell
    """
    import shutil

    import cv2
    import numpy as np

    from detector.synthesis.simulator import WeldSimulator

    templates = sorted(_TEMPLATES.glob("*.toml"))
    if taken := [folder / t.name for t in templates if (folder / t.name).exists()]:
        raise InputError(f"{taken[0]}: exists already; choose another folder")
    images = folder / "images"
    images.mkdir(parents=True, exist_ok=True)
    for template in templates:
        shutil.copyfile(template, folder / template.name)
    if not any(images.iterdir()):
        rng, simulator = np.random.default_rng(1), WeldSimulator()
        for name, flawed in _SAMPLES.items():
            pixels = simulator.part(rng, (640, 640), flawed=flawed).pixels
            cv2.imencode(".png", pixels)[1].tofile(images / f"simulated-{name}.png")
    print(f"Wrote {folder}. Put your radiographs in {images}, check the polarity, and run:")
    print(f"  flawgate run {folder / 'cell.toml'}")
